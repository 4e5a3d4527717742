package run

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// attach reads the request's files, which must fit beside its prompt.
func attach(a *registry.Agent, req Request) ([]agent.File, error) {
	env, _ := a.Entry.Environ(os.Environ()) // the turn reports an error
	folders := slices.Concat([]string{a.Dir}, a.Entry.ResourceDirs, a.Entry.ResourceFiles)
	budget := agent.MaxPrompt - len(req.Prompt)
	read := readInside
	if req.AnyFile {
		read = readAnywhere
	}
	var files []agent.File
	for _, name := range req.Files {
		path := name
		if !filepath.IsAbs(name) {
			path = filepath.Join(a.Dir, name)
		}
		var file agent.File
		data, err := read(path, folders, budget)
		if err == nil && !req.AnyFile {
			err = a.Provider.CheckAttachment(path, a.Dir, env)
		}
		if err == nil {
			file, err = classify(agent.File{Name: name, Data: data})
		}
		if err != nil {
			return nil, fmt.Errorf("files: %s: %w", name, err)
		}
		budget -= len(file.Data)
		files = append(files, file)
	}
	return files, nil
}

// readAnywhere also reads a pipe, such as a shell makes for <(git diff).
func readAnywhere(path string, _ []string, budget int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return readWithin(file, budget)
}

// readInside reads a file that lies in one of the folders once its links are resolved.
func readInside(path string, folders []string, budget int) ([]byte, error) {
	// A missing file gets the same message as one outside, so that callers cannot map the disk.
	notThere := fmt.Errorf(`no such file inside the agent's folders (%s); a person can add a folder to its "resourceDirs"`, strings.Join(folders, ", "))
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, notThere
	}
	for _, folder := range folders {
		folder = paths.Resolve(folder)
		if folder == path { // a secret file that resourceDirs names
			folder = filepath.Dir(folder)
		}
		if paths.Within(folder, path) {
			below, _ := filepath.Rel(folder, path) // it lies within
			return readBelow(folder, below, budget)
		}
	}
	return nil, notThere
}

// readBelow reads through an os.Root, which holds even if a link is swapped in after the check.
func readBelow(folder, name string, budget int) ([]byte, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := fs.Stat(root.FS(), filepath.ToSlash(name)); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file; attach files one by one, or name the folder in the prompt")
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	return readWithin(file, budget)
}

// readWithin reads and closes a file of at most budget bytes.
func readWithin(file *os.File, budget int) ([]byte, error) {
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(budget)+1))
	if len(data) > budget {
		return nil, tooLarge("the prompt with its files")
	}
	return data, err
}

func classify(file agent.File) (agent.File, error) {
	switch kind := http.DetectContentType(file.Data); kind {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		file.ImageType = kind
		return file, nil
	}
	text, err := textfile.Decode(file.Data)
	if err != nil || strings.ContainsRune(text, 0) || strings.HasPrefix(text, "%PDF-") {
		return agent.File{}, errors.New("neither text nor a PNG, JPEG, GIF or WebP image; name it in the prompt for the agent to open")
	}
	file.Data = []byte(text)
	return file, nil
}
