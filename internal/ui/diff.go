package ui

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

const (
	filesPerPage = 50
	// linesPerPage is shared among the files of a page.
	linesPerPage = 3000
	// maxLine is in bytes.
	maxLine = 2000
)

// diff is one page of a change's files, or of one file's lines.
type diff struct {
	Files []fileDiff
	// First and Last count the files that are shown from 1, among Total.
	First, Last, Total int
	Pager              pager
}

type fileDiff struct {
	Name string
	// Remarks holds what git says beside the lines, such as that the file is new or binary.
	Remarks        []string
	Added, Removed int
	// Lines holds some of the file's Length lines. Address is that of a page with all of them.
	Lines   []diffLine
	Length  int
	Address string
}

func (f fileDiff) IsCut() bool { return len(f.Lines) < f.Length }

type diffLine struct {
	// Kind is "added", "removed", "same" or "hunk".
	Kind string
	// Old and New are the line's numbers, or zero.
	Old, New int
	Text     string
}

// diffOf returns size files of a change, from the offset'th on.
func (s *Site) diffOf(ctx context.Context, c changes.Change, address url.URL, offset, size int) (diff, error) {
	d := diff{First: offset + 1}
	for i, part := range c.Parts {
		store, err := s.opts.Runs.Changes.Store(c, part)
		if err != nil {
			return d, err
		}
		names, err := store.Names(ctx, part.Change)
		if err != nil {
			return d, err
		}
		from, to := max(0, offset-d.Total), min(len(names), offset+size-d.Total)
		d.Total += len(names)
		if from >= to {
			continue
		}
		names = names[from:to]
		patch := func(w io.Writer) error { return store.Patch(ctx, part.Change, w, names...) }
		files, err := readPatch(patch, 0, linesPerPage/min(size, c.Count+1))
		if err != nil {
			return d, err
		}
		for _, f := range withModeChanges(files, names) {
			f.Address = address.Path + "?" + url.Values{"file": {f.Name}, "part": {strconv.Itoa(i)}}.Encode()
			d.Files = append(d.Files, f)
		}
	}
	next := offset + size
	d.Last = min(next, d.Total)
	if next >= d.Total {
		next = 0
	}
	d.Pager = pagerOf(address, offset, size, next)
	return d, nil
}

// withModeChanges adds the files that a patch leaves out, since git does not store their permissions.
func withModeChanges(files []fileDiff, names []string) []fileDiff {
	for _, name := range names {
		shown := slices.ContainsFunc(files, func(f fileDiff) bool { return f.Name == name || slices.Contains(f.Remarks, renamedFrom+name) })
		if !shown {
			files = append(files, fileDiff{Name: name, Remarks: []string{"only its permissions changed"}})
		}
	}
	return files
}

// diffOfFile returns a page of one file's lines.
func (s *Site) diffOfFile(ctx context.Context, c changes.Change, address url.URL, name string, offset int) (diff, error) {
	missing := notFound{fmt.Errorf("%s did not change %q", c.ID, name)}
	i, _ := strconv.Atoi(address.Query().Get("part")) // the default is the first
	if i < 0 || i >= len(c.Parts) {
		return diff{}, missing
	}
	store, err := s.opts.Runs.Changes.Store(c, c.Parts[i])
	if err != nil {
		return diff{}, err
	}
	files, err := readPatch(func(w io.Writer) error { return store.Patch(ctx, c.Parts[i].Change, w, name) }, offset, linesPerPage)
	if err != nil || len(files) == 0 {
		return diff{}, errors.Join(err, missing)
	}
	next := offset + linesPerPage
	if next >= files[0].Length {
		next = 0
	}
	return diff{Files: files[:1], Pager: pagerOf(address, offset, linesPerPage, next)}, nil
}

// readPatch splits the patch that write gives into files, and keeps up to limit lines of each, from
// the offset'th on.
func readPatch(write func(io.Writer) error, offset, limit int) ([]fileDiff, error) {
	stream, fromGit := io.Pipe()
	go func() { fromGit.CloseWithError(write(fromGit)) }()
	var files []fileDiff
	var at diffLine
	for lines := bufio.NewReader(stream); ; {
		text, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		text = strings.TrimSuffix(text, "\n")
		if names, isNext := strings.CutPrefix(text, "diff --git "); isNext {
			// Unless a later line says that it was renamed, the two halves are "a/NAME" and "b/NAME".
			files = append(files, fileDiff{Name: strings.TrimPrefix(unquote(names[len(names)/2+1:]), "b/")})
			continue
		}
		f := &files[len(files)-1]
		if f.Length == 0 && !strings.HasPrefix(text, "@@") {
			f.readHeader(text)
			continue
		}
		line := f.readLine(text, &at)
		if f.Length > offset && len(f.Lines) < limit {
			line.Text = termtext.Visible(strings.ToValidUTF8(cut.Marked(strings.TrimSuffix(line.Text, "\r"), maxLine), "\uFFFD"))
			f.Lines = append(f.Lines, line)
		}
	}
}

const renamedFrom = "renamed from "

func (f *fileDiff) readHeader(text string) {
	if name, ok := strings.CutPrefix(text, "rename to "); ok {
		f.Name = unquote(name)
	} else if name, ok := strings.CutPrefix(text, "rename from "); ok {
		f.Remarks = append(f.Remarks, renamedFrom+unquote(name))
	}
	for start, remark := range map[string]string{
		"new file mode 100644": "new", "new file mode 100755": "new, executable", "new file mode 120000": "new link", "deleted file": "deleted",
		"new mode 100755": "made executable", "new mode 100644": "no longer executable", "Binary files": "binary",
	} {
		if strings.HasPrefix(text, start) {
			f.Remarks = append(f.Remarks, remark)
		}
	}
}

// readLine counts a line of a hunk. at holds the numbers of the lines before it.
func (f *fileDiff) readLine(text string, at *diffLine) diffLine {
	f.Length++
	switch {
	case strings.HasPrefix(text, "+"):
		f.Added++
		at.New++
		return diffLine{Kind: "added", New: at.New, Text: text[1:]}
	case strings.HasPrefix(text, "-"):
		f.Removed++
		at.Old++
		return diffLine{Kind: "removed", Old: at.Old, Text: text[1:]}
	case strings.HasPrefix(text, " "):
		at.Old++
		at.New++
		return diffLine{Kind: "same", Old: at.Old, New: at.New, Text: text[1:]}
	case strings.HasPrefix(text, "@@"):
		ranges := strings.Fields(text) // "@@ -OLD,N +NEW,N @@"
		_, _ = fmt.Sscanf(ranges[1], "-%d", &at.Old)
		_, _ = fmt.Sscanf(ranges[2], "+%d", &at.New)
		at.Old--
		at.New--
	}
	return diffLine{Kind: "hunk", Text: text}
}

// unquote reads a name that git may have quoted.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && strings.HasPrefix(name, `"`) {
		return plain
	}
	return name
}
