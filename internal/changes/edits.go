package changes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// heartbeat paces the mark that says how long a run lived. After a crash, a file that was changed
// later than that is the user's work, and not the run's.
const heartbeat = 100 * time.Millisecond

// Edits records what one run changes in place, over one turn or several. It is for one goroutine.
type Edits struct {
	log    *Log
	change Change
	// leftOut names the files that the checkpoints have no content of.
	leftOut []string
	// failure is why the run can no longer be undone.
	failure error
}

// Watch returns the Edits of a run that may write anywhere in some folders.
func (l *Log) Watch(id, agent string, folders []string) *Edits {
	e := &Edits{log: l, change: Change{ID: id, Kind: InPlace, Agent: agent}}
	for _, folder := range folders {
		covered := slices.ContainsFunc(e.change.Parts, func(p Part) bool { return paths.Within(p.Folder, folder) })
		if !covered {
			e.change.Parts = append(e.change.Parts, Part{Folder: folder})
		}
	}
	return e
}

// WatchNamed returns the Edits of a run of an ordinary program in dir. They cover the project's files
// that its arguments name, which need not exist yet. If one is a folder, they cover the project.
func (l *Log) WatchNamed(id, program, dir string, args []string) *Edits {
	part := Part{Folder: l.root, OnlyNamed: true}
	root := paths.Resolve(l.root)
	for _, word := range pathCandidates(args) {
		if !filepath.IsAbs(word) {
			word = filepath.Join(dir, word)
		}
		// A program may write through a link, or replace it.
		for _, path := range []string{paths.Resolve(word), filepath.Join(paths.Resolve(filepath.Dir(word)), filepath.Base(word))} {
			name, err := filepath.Rel(root, path)
			if err != nil || !filepath.IsLocal(name) {
				continue
			}
			if info, err := os.Lstat(path); err == nil && info.IsDir() {
				part.OnlyNamed = false
			} else {
				part.Named = append(part.Named, filepath.ToSlash(name))
			}
		}
	}
	part.Named = slices.Compact(slices.Sorted(slices.Values(part.Named)))
	return &Edits{log: l, change: Change{ID: id, Kind: InPlace, Agent: program, Parts: []Part{part}}}
}

// pathCandidates returns the arguments, and the values that are attached to them as in -oFILE or of=FILE.
func pathCandidates(args []string) []string {
	const longest = 1024
	var words []string
	for _, arg := range args {
		if len(arg) > longest {
			continue
		}
		_, value, _ := strings.Cut(arg, "=")
		words = append(words, arg, value)
		if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
			words = append(words, arg[2:])
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// Around takes checkpoints before and after a turn. A turn that cannot have one still runs.
func (e *Edits) Around(ctx context.Context, turn func()) {
	if e.failure == nil {
		e.failure = e.begin(ctx)
	}
	if e.failure != nil {
		turn()
		return
	}
	defer func() { e.failure = e.end(context.WithoutCancel(ctx), time.Time{}) }()
	if e.hasContent() {
		defer e.log.beat(e.change.ID)()
	}
	turn()
}

// hasContent is false while the checkpoints hold nothing that could be lost.
func (e *Edits) hasContent() bool {
	return slices.ContainsFunc(e.change.Parts, func(p Part) bool { return !p.OnlyNamed || p.Started != checkpoint.Empty })
}

func (e *Edits) begin(ctx context.Context) error {
	if err := e.log.Recover(ctx); err != nil {
		return err
	}
	if e.change.At.IsZero() {
		e.change.At = time.Now()
	}
	for i := range e.change.Parts {
		part := &e.change.Parts[i]
		taken, err := e.take(ctx, *part, checkpoint.Options{})
		if err != nil {
			return fmt.Errorf("%s: %w", part.Folder, err)
		}
		const clockTick = 12 * time.Millisecond // files get their times from a coarser clock
		part.Started, part.StartedAt = taken.ID, time.Now().Add(-clockTick)
	}
	if !e.hasContent() {
		return nil
	}
	return e.log.save(ctx, e.change, false)
}

func (e *Edits) take(ctx context.Context, part Part, opts checkpoint.Options) (taken checkpoint.Taken, err error) {
	folder, err := e.log.folder(part.Folder)
	switch {
	case err != nil:
	case part.OnlyNamed:
		taken, err = folder.TakeFiles(ctx, part.Folder, part.Named, true)
	default:
		taken, err = folder.TakeAll(ctx, opts, part.Named...)
	}
	e.leftOut = slices.Compact(slices.Sorted(slices.Values(append(e.leftOut, taken.LeftOut...))))
	return taken, err
}

// end completes the record of a turn. until is when the turn's process died, or zero.
func (e *Edits) end(ctx context.Context, until time.Time) error {
	wasSaved := e.hasContent()
	c := &e.change
	c.Paths, c.Count = nil, 0
	for i := range c.Parts {
		if err := e.endPart(ctx, &c.Parts[i], until); err != nil {
			// The record stays open, with the checkpoint from before the turn, for the next process to complete.
			return fmt.Errorf("%s: %w", c.Parts[i].Folder, err)
		}
	}
	switch {
	case c.Count > 0:
		return e.log.save(ctx, *c, true)
	case wasSaved:
		return e.log.forget(ctx, c.ID)
	}
	return nil
}

func (e *Edits) endPart(ctx context.Context, part *Part, until time.Time) error {
	taken, err := e.take(ctx, *part, checkpoint.Options{KeepKnown: true, Since: part.StartedAt, Until: until})
	if err != nil {
		return err
	}
	store, err := e.log.Store(e.change, *part)
	if err != nil {
		return err
	}
	turn := checkpoint.Change{From: part.Started, To: taken.ID}
	if part.From != "" {
		if turn, err = store.Extend(ctx, part.Change, turn); err != nil {
			return err
		}
	}
	part.Change, part.Started = turn, ""
	names, err := store.Names(ctx, turn)
	e.log.addPaths(&e.change, part.Folder, names)
	return err
}

// Change returns what the run has changed so far, or why that is not known.
func (e *Edits) Change() (Change, error) { return e.change, e.failure }

// Report returns the files that the run changed, and what else its caller must know.
func (e *Edits) Report(ctx context.Context) (changed, notes []string) {
	if e.failure != nil {
		return nil, []string{"what it changed is not known, and cannot be undone, for want of a checkpoint: " + e.failure.Error()}
	}
	if e.change.Count == 0 {
		return nil, nil
	}
	if more := e.change.Count - len(e.change.Paths); more > 0 {
		notes = append(notes, fmt.Sprintf("it changed %d more files", more))
	}
	if len(e.leftOut) > 0 {
		notes = append(notes, fmt.Sprintf("an undo cannot bring back %s, which could not be read or is over the limit of %d MiB", checkpoint.List(e.leftOut), checkpoint.MaxFile>>20))
	}
	if others := e.log.overlapping(ctx, e.change); len(others) > 0 {
		notes = append(notes, fmt.Sprintf("it overlapped with %s in the same folder, so these changes, and an undo, may include theirs", strings.Join(others, ", ")))
	}
	e.log.pruneNowAndThen(ctx)
	return e.change.Paths, notes
}

// overlapping returns the ids of the changes that were made in c's folders while c was.
func (l *Log) overlapping(ctx context.Context, c Change) []string {
	others, _ := l.where(ctx, `id != ? AND (ended_at = 0 OR ended_at > ?)`, c.ID, c.At.UnixMilli()) // it is only a warning
	var ids []string
	for _, other := range others {
		shared := false
		for _, a := range c.Parts {
			for _, b := range other.Parts {
				shared = shared || paths.Within(a.Folder, b.Folder) || paths.Within(b.Folder, a.Folder)
			}
		}
		if shared && other.Kind != Isolated {
			ids = append(ids, other.ID)
		}
	}
	return ids
}

func (l *Log) heartbeatFile(id string) string {
	return filepath.Join(checkpoint.StoresDir(l.stateDir), id+".alive")
}

// beat keeps a file's time current until stop is called.
func (l *Log) beat(id string) (stop func()) {
	file := l.heartbeatFile(id)
	_ = os.WriteFile(file, nil, 0o600) // without it, all that changed counts as the run's
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		for {
			select {
			case now := <-ticker.C:
				_ = os.Chtimes(file, now, now)
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() {
		cancel()
		_ = os.Remove(file)
	}
}
