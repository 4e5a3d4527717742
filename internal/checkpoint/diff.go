package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
)

// Change is the difference between two checkpoints of one store.
type Change struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Reversed returns the change that undoes c.
func (c Change) Reversed() Change { return Change{From: c.To, To: c.From} }

const withoutModes = ":(exclude,literal)" + modesFile

// entry is one changed file, as the second checkpoint has it. Both fields are zeros if it is deleted.
type entry struct{ gitMode, blob string }

func (e entry) deleted() bool { return strings.Trim(e.gitMode, "0") == "" }

// difference is a change, read from the store.
type difference struct {
	entries map[string]entry
	// fromModes and toModes hold the permissions that git cannot store.
	fromModes, toModes map[string]fs.FileMode
	// names is sorted. It also holds the files whose permissions alone have changed.
	names []string
}

func (s Store) compare(ctx context.Context, c Change) (d difference, err error) {
	d.entries = map[string]entry{}
	if c.From == c.To {
		return d, nil
	}
	records, err := s.git.Paths(ctx, "diff-tree", "-r", "-z", "--no-renames", c.From, c.To)
	if err != nil {
		return d, err
	}
	for pair := range slices.Chunk(records, 2) {
		fields := strings.Fields(pair[0]) // ":OLDMODE NEWMODE OLDID NEWID STATUS"
		d.entries[pair[1]] = entry{gitMode: fields[1], blob: fields[3]}
	}
	_, modesChanged := d.entries[modesFile]
	delete(d.entries, modesFile)
	d.names = slices.Collect(maps.Keys(d.entries))
	if modesChanged {
		if err := s.readModes(ctx, c, &d); err != nil {
			return d, err
		}
		for _, modes := range []map[string]fs.FileMode{d.fromModes, d.toModes} {
			for name := range modes {
				if d.fromModes[name] != d.toModes[name] {
					d.names = append(d.names, name)
				}
			}
		}
	}
	slices.Sort(d.names)
	d.names = slices.Compact(d.names)
	return d, nil
}

func (s Store) readModes(ctx context.Context, c Change, d *difference) (err error) {
	if d.fromModes == nil {
		d.fromModes, err = s.modes(ctx, c.From)
	}
	if d.toModes == nil && err == nil {
		d.toModes, err = s.modes(ctx, c.To)
	}
	return err
}

func (s Store) modes(ctx context.Context, id string) (map[string]fs.FileMode, error) {
	modes := map[string]fs.FileMode{}
	records, err := s.git.Paths(ctx, "cat-file", "blob", id+":"+modesFile)
	if git.Refused(err) { // it has none
		return modes, nil
	}
	for _, record := range records {
		octal, name, _ := strings.Cut(record, " ")
		mode, _ := strconv.ParseUint(octal, 8, 32)
		modes[name] = fs.FileMode(mode)
	}
	return modes, err
}

// Names returns the files that a change touches, sorted.
func (s Store) Names(ctx context.Context, c Change) ([]string, error) {
	d, err := s.compare(ctx, c)
	return d.names, err
}

// Replaced returns the files that a change rewrites or deletes, and so not those that it adds.
func (s Store) Replaced(ctx context.Context, c Change) ([]string, error) {
	return s.git.Paths(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=MD", c.From, c.To)
}

// Patch writes a change as a diff for reading: all of it, or the named files. A binary file is only named.
func (s Store) Patch(ctx context.Context, c Change, w io.Writer, names ...string) error {
	command := []string{"diff-tree", "-r", "--patch", "--find-renames", c.From, c.To, "--", withoutModes}
	for _, name := range names {
		command = append(command, ":(literal)"+name)
	}
	return s.git.Run(ctx, w, command...)
}

// Stat describes a change with a line for each of at most limit files, and their sum.
func (s Store) Stat(ctx context.Context, c Change, limit int) (string, error) {
	return s.git.Output(ctx, "diff-tree", "-r", "--find-renames", "--compact-summary",
		"--stat=120", "--stat-graph-width=20", "--stat-count="+strconv.Itoa(limit), c.From, c.To, "--", withoutModes)
}

// Lines returns how many lines a change adds and removes. A binary file counts as one.
func (s Store) Lines(ctx context.Context, c Change) (int, error) {
	counts, err := s.git.Output(ctx, "diff-tree", "-r", "--find-renames", "--numstat", c.From, c.To, "--", withoutModes)
	total := 0
	for line := range strings.Lines(counts) {
		var added, removed int
		_, _ = fmt.Sscan(line, &added, &removed) // a binary file has dashes
		total += max(1, added+removed)
	}
	return total, err
}

// renames returns the new name of each file that a change moves.
func (s Store) renames(ctx context.Context, c Change) (map[string]string, error) {
	records, err := s.git.Paths(ctx, "diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", c.From, c.To)
	moved := map[string]string{}
	for record := range slices.Chunk(records, 3) {
		moved[record[1]] = record[2]
	}
	return moved, err
}

// Extend returns the change of own with that of next added. Whatever happened between the two, to
// files that own does not touch, is no part of it.
func (s Store) Extend(ctx context.Context, own, next Change) (Change, error) {
	touched, err := s.Names(ctx, own)
	if err != nil {
		return Change{}, err
	}
	between := Change{From: own.To, To: next.From}
	d, err := s.compare(ctx, between)
	if err != nil || len(d.names) == 0 {
		return Change{From: own.From, To: next.To}, err
	}
	modes, err := s.modes(ctx, own.From)
	if err = cmp.Or(err, s.readModes(ctx, between, &d)); err != nil {
		return Change{}, err
	}
	from, err := s.write(ctx, own.From, func(w *bufio.Writer) error {
		for _, name := range d.names {
			if _, isOwn := slices.BinarySearch(touched, name); isOwn {
				continue
			}
			delete(modes, name)
			if mode, unusual := d.toModes[name]; unusual {
				modes[name] = mode
			}
			if e, changed := d.entries[name]; changed && e.deleted() {
				fmt.Fprintf(w, "D %s\n", quote(name))
			} else if changed {
				fmt.Fprintf(w, "M %s %s %s\n", e.gitMode, e.blob, quote(name))
			}
		}
		writeModes(w, modes)
		return nil
	})
	return Change{From: from, To: next.To}, err
}

// export writes those of the names that a checkpoint has into a new folder.
func (s Store) export(ctx context.Context, id string, modes map[string]fs.FileMode, names []string, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	g := s.git.On(s.dir, dir).With("GIT_INDEX_FILE=" + dir + ".index")
	command := []string{"ls-tree", "-r", "-z", "--full-tree", id}
	// A few names fit any command line, and spare git the rest of a large tree.
	if few := 20; len(names) <= few {
		command = append(append(command, "--"), names...)
	}
	entries, err := g.With("GIT_LITERAL_PATHSPECS=1").Paths(ctx, command...)
	var found []string
	entries = slices.DeleteFunc(entries, func(entry string) bool {
		_, name, _ := strings.Cut(entry, "\t")
		_, wanted := slices.BinarySearch(names, name)
		if wanted {
			found = append(found, name)
		}
		return !wanted
	})
	if err != nil || len(found) == 0 {
		return err
	}
	if err := g.Reading(entries).Run(ctx, nil, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if err := g.Run(ctx, nil, "checkout-index", "--all"); err != nil {
		return err
	}
	for _, name := range found {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		if err == nil && info.Mode().IsRegular() {
			_, usual := stampOf(info).gitMode()
			err = os.Chmod(path, cmp.Or(modes[name], usual))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Matching returns those of the names that the patterns match, in the syntax of .gitignore.
func (s Store) Matching(ctx context.Context, patterns, names []string) ([]string, error) {
	if len(patterns) == 0 || len(names) == 0 {
		return nil, nil
	}
	dir, remove, err := s.scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte(strings.Join(patterns, "\n")), 0o600); err != nil {
		return nil, err
	}
	var literal []string
	for _, name := range names {
		literal = append(literal, "./"+name) // or a leading colon would be read as magic
	}
	g := s.git.On(s.dir, dir).Setting("core.excludesFile=" + os.DevNull)
	matched, err := g.Reading(literal).Paths(ctx, "check-ignore", "--no-index", "-z", "--stdin")
	if git.Refused(err) && len(matched) == 0 { // it exits with 1 if none matches
		return nil, nil
	}
	for i, name := range matched {
		matched[i] = strings.TrimPrefix(name, "./")
	}
	return matched, err
}
