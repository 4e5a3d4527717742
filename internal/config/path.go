package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// maxFileSize bounds a config file, an agent file and the files that they name.
const maxFileSize = 4 << 20

var errEscape = errors.New(`holds a control character, as when the \t or \n of a Windows path is read as an escape; use / or \\`)

var errNotFolder = errors.New("is a file, not a folder")

// resolve makes a path absolute. It expands ~ and ${VAR}, and takes a backslash for a separator
// on every system, since one file may serve a whole team.
func resolve(dir, written string) (string, error) {
	if strings.ContainsFunc(written, unicode.IsControl) {
		return "", errEscape
	}
	path, err := Expand(strings.ReplaceAll(written, `\`, "/"), os.LookupEnv)
	if err != nil {
		return "", fmt.Errorf("cannot be resolved: %w", err)
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot be resolved: %w", err)
		}
		return filepath.Join(home, path[1:]), nil
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	if len(path) > 2 && path[1:3] == ":/" {
		return "", errors.New("is a Windows path, which this system cannot open")
	}
	return filepath.Join(dir, path), nil
}

// resolveFolder is resolve for a folder that must exist. It returns the path even if none does.
func resolveFolder(dir, written string) (string, error) {
	path, err := resolve(dir, written)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return path, errNotFolder
	}
	return path, pathError(path, err)
}

// resolveFile is resolve for a file that must exist, and returns its text too.
func resolveFile(dir, written string) (path, text string, err error) {
	path, err = resolve(dir, written)
	if err != nil {
		return "", "", err
	}
	text, err = textfile.Read(path, maxFileSize)
	return path, text, pathError(path, err)
}

func pathError(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("does not exist (looked for %s)", path)
	default:
		return fmt.Errorf("cannot be read: %w", err)
	}
}

// checkEncoding warns of the first character that could not be decoded.
func (c *checker) checkEncoding(text string) {
	if before, _, found := strings.Cut(text, string(unicode.ReplacementChar)); found {
		c.warn(strings.Count(before, "\n")+1, "a character here is not UTF-8 and was lost; save the file as UTF-8")
	}
}
