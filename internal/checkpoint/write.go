package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

const (
	// modesFile is a file of ours in a checkpoint. It lists the permissions that git cannot store, as
	// records of "octal name" that each end with a NUL.
	modesFile = ".agent-factory-modes"
	// placeholderMark starts what a checkpoint has in place of content that was left out.
	placeholderMark = "[agent-factory-mcp did not keep this file"
)

func (s stamp) placeholder() string {
	return fmt.Sprintf("%s: %d bytes, written at %d]\n", placeholderMark, s.Size, s.ModTime)
}

// gitMode returns the mode that git stores for the file, and the permissions that this stands for.
func (s stamp) gitMode() (string, fs.FileMode) {
	switch {
	case s.Mode.Type() == fs.ModeSymlink:
		return "120000", s.Mode.Perm()
	case s.Mode&0o100 != 0:
		return "100755", 0o755
	}
	return "100644", 0o644
}

// store writes the checkpoint of files, and updates their stamps to say what it holds.
func (s Store) store(ctx context.Context, root, base string, files []file, limited bool) (Taken, error) {
	// Content is read after this moment, so it has every write that could share an older stamp.
	reading := time.Now()
	var changed, deleted []*file
	for i := range files {
		switch f := &files[i]; {
		case f.now == f.was, f.now.Size == asItWas:
		case !f.now.exists():
			deleted = append(deleted, f)
		case f.was.matches(f.now):
			f.now = f.was
		default:
			f.now.Unsure = f.now.recent(reading)
			changed = append(changed, f)
		}
	}
	if limited {
		leaveOutLargest(changed)
	}

	if few := 20; len(changed) < few {
		// git unpacks so small a pack and deletes it, so there is no point in flushing it to disk.
		s.git = s.git.Setting("core.fsync=none")
	}
	taken := Taken{ID: base}
	if len(changed)+len(deleted) > 0 {
		var err error
		taken.ID, err = s.write(ctx, base, func(w *bufio.Writer) error { return writeFiles(w, root, files, changed, deleted) })
		if err != nil {
			return Taken{}, err
		}
	}
	taken.index = indexOf(taken.ID, files)
	for i, now := range taken.index.stamps {
		if now.LeftOut {
			taken.LeftOut = append(taken.LeftOut, taken.index.names[i])
		}
	}
	return taken, nil
}

func leaveOutLargest(files []*file) {
	bySize := slices.SortedFunc(slices.Values(files), func(a, b *file) int { return cmp.Compare(a.now.Size, b.now.Size) })
	var total int64
	for _, f := range bySize {
		total += f.now.Size
		f.now.LeftOut = f.now.Size > MaxFile || total > maxNew
	}
}

// write makes a checkpoint from base and the changes that edit writes, in the language of git fast-import.
func (s Store) write(ctx context.Context, base string, edit func(*bufio.Writer) error) (string, error) {
	stream, toGit := io.Pipe()
	defer stream.Close()
	written := make(chan error, 1)
	go func() {
		w := bufio.NewWriterSize(toGit, 64<<10)
		// fast-import makes trees only as part of a commit, which is then let go.
		fmt.Fprint(w, "commit refs/scratch\ncommitter - <> 0 +0000\ndata 0\n")
		if base != Empty {
			fmt.Fprintf(w, "M 040000 %s \"\"\n", base)
		}
		err := edit(w)
		if err == nil {
			fmt.Fprint(w, "ls \"\"\n\nreset refs/scratch\ndone\n")
			_ = w.Flush() // if git has stopped reading, its own error says why
		}
		written <- err
		_ = toGit.Close()
	}()
	listed, err := s.git.ReadingFrom(stream).Output(ctx, "fast-import", "--quiet", "--done", "--depth=0")
	_ = stream.Close()
	if editErr := <-written; editErr != nil && !errors.Is(editErr, io.ErrClosedPipe) {
		return "", editErr
	}
	// The line is "040000 tree ID".
	if fields := strings.Fields(listed); err == nil && len(fields) >= 3 {
		return fields[2], nil
	}
	return Empty, err
}

func writeFiles(w *bufio.Writer, root string, files []file, changed, deleted []*file) error {
	for _, f := range deleted {
		fmt.Fprintf(w, "D %s\n", quote(f.name))
	}
	for _, f := range changed {
		err := writeFile(w, filepath.Join(root, f.name), f.name, &f.now)
		if paths.IsGone(err) {
			f.now = stamp{}
			fmt.Fprintf(w, "D %s\n", quote(f.name))
		} else if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	modes := map[string]fs.FileMode{}
	for _, f := range files {
		if _, usual := f.now.gitMode(); f.now.exists() && usual != f.now.Mode.Perm() && runtime.GOOS != "windows" {
			modes[f.name] = f.now.Mode.Perm()
		}
	}
	writeModes(w, modes)
	return nil
}

func writeModes(w *bufio.Writer, modes map[string]fs.FileMode) {
	if len(modes) == 0 {
		fmt.Fprintf(w, "D %s\n", modesFile)
		return
	}
	var records strings.Builder
	for _, name := range slices.Sorted(maps.Keys(modes)) {
		fmt.Fprintf(&records, "%o %s\x00", modes[name], name)
	}
	writeText(w, "100644", modesFile, records.String())
}

func writeText(w *bufio.Writer, mode, name, text string) {
	fmt.Fprintf(w, "M %s inline %s\ndata %d\n%s\n", mode, quote(name), len(text), text)
}

func writeFile(w *bufio.Writer, path, name string, file *stamp) error {
	mode, _ := file.gitMode()
	if file.Mode.Type() == fs.ModeSymlink {
		target, err := os.Readlink(path)
		if err == nil {
			writeText(w, mode, name, target)
		}
		return err
	}
	content, err := os.Open(path)
	if err == nil {
		defer content.Close()
	}
	if file.LeftOut || errors.Is(err, fs.ErrPermission) {
		file.LeftOut = true
		writeText(w, mode, name, file.placeholder())
		return nil
	}
	if err != nil {
		return err
	}
	info, err := content.Stat()
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "M %s inline %s\ndata %d\n", mode, quote(name), info.Size())
	if _, err := io.CopyN(w, content, info.Size()); errors.Is(err, io.EOF) {
		return errChanging
	} else if err != nil {
		return err
	}
	return w.WriteByte('\n')
}

// quote writes a name as fast-import reads it.
func quote(name string) string { return `"` + nameEscapes.Replace(name) + `"` }

var nameEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
