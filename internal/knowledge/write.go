package knowledge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// Written describes a write that has landed.
type Written struct {
	// ActionID is what Undo takes.
	ActionID string   `json:"actionId"`
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Status   string   `json:"status,omitempty"`
	URL      string   `json:"url"`
	Hash     string   `json:"hash"`
	Warnings []string `json:"warnings,omitempty"`
}

// Create adds an item. The draft's project is "source:project", a source's name, or a project's
// own id or name. by names the author for the log.
func (s *Service) Create(ctx context.Context, draft source.Draft, by string) (Written, error) {
	draft, err := tidyDraft(draft)
	if err != nil {
		return Written{}, err
	}
	m, project, err := s.destination(ctx, draft.Project)
	if err != nil {
		return Written{}, err
	}
	draft.Project = project
	writer, unlock, err := s.lock(ctx, m, "")
	if err != nil {
		return Written{}, err
	}
	defer unlock()
	created, err := writer.Create(ctx, draft)
	if err != nil {
		return Written{}, m.wrapError(err)
	}
	actionID, err := s.log.Add(context.WithoutCancel(ctx), Action{
		Kind: kindCreate, State: stateDone, TaskID: m.qualify(created.Item.ID), Title: draft.Title, By: by, After: creationDigest(created),
	}, source.Snapshot{})
	return s.written(ctx, m, created.Item, actionID, err), nil
}

// Update patches an item. Unless ifMatch is empty, the content must still have that hash.
func (s *Service) Update(ctx context.Context, taskID string, patch source.Patch, ifMatch, by string) (Written, error) {
	patch, err := tidyPatch(patch)
	if err != nil {
		return Written{}, err
	}
	m, id, err := s.locate(taskID)
	if err != nil {
		return Written{}, err
	}
	writer, unlock, err := s.lock(ctx, m, id)
	if err != nil {
		return Written{}, err
	}
	defer unlock()
	// A file that an editor saved meanwhile is read again, and the patch applied to what it saved.
	for attempt := 1; ; attempt++ {
		written, err := s.updateOnce(ctx, m, writer, id, patch, ifMatch, by)
		if !errors.Is(err, source.ErrConflict) || !m.plainFiles || ifMatch != "" || attempt == maxAttempts {
			return written, err
		}
	}
}

// maxAttempts is how often an update is tried on a file that keeps changing.
const maxAttempts = 20

func (s *Service) updateOnce(ctx context.Context, m *mount, writer source.Writer, id string, patch source.Patch, ifMatch, by string) (Written, error) {
	before, err := writer.Snapshot(ctx, id)
	if err != nil {
		return Written{}, m.wrapError(err)
	}
	if want, have := strings.TrimSpace(ifMatch), contentHash(before.Item.Content); ifMatch != "" && !strings.EqualFold(want, have) {
		return Written{}, fmt.Errorf("%s has %w: its hash is %s, not the %s of ifMatch; read it again and retry", m.qualify(id), source.ErrConflict, have, want)
	}
	var expected string
	if predictor, ok := writer.(source.Predictor); ok {
		image, err := predictor.Predict(before, patch)
		if err != nil {
			return Written{}, m.wrapError(err)
		}
		expected = imageDigest(image)
	}
	actionID, err := s.logPending(ctx, m, before, expected, by)
	if err != nil {
		return Written{}, err
	}
	after, err := writer.Update(ctx, before, patch)
	if err != nil {
		return Written{}, m.wrapError(s.afterFailure(ctx, writer, actionID, before, err))
	}
	written := s.written(ctx, m, after.Item, actionID, s.log.Finish(ctx, actionID, after.Image))
	if bytes.Equal(after.Image, before.Image) {
		written.Warnings = append(written.Warnings, "nothing changed: the item was already as asked, or its source ignored the write")
	}
	return written, nil
}

// logPending stores the before-image of a write that is about to be made.
func (s *Service) logPending(ctx context.Context, m *mount, before source.Snapshot, expected, by string) (actionID string, err error) {
	actionID, err = s.log.Add(ctx, Action{
		Kind: kindUpdate, State: statePending, TaskID: m.qualify(before.Item.ID), Title: cut.Marked(before.Item.Title, maxTitle), By: by, After: expected,
	}, before)
	if err != nil {
		return "", fmt.Errorf("nothing was written, as it could not have been undone: %w", err)
	}
	return actionID, nil
}

// afterFailure finds out what a failed write did, keeps its before-image unless that was nothing, and
// returns the failure.
func (s *Service) afterFailure(ctx context.Context, writer source.Writer, actionID string, before source.Snapshot, failure error) error {
	if errors.Is(failure, source.ErrConflict) {
		return errors.Join(fmt.Errorf("%w; read it again and retry", failure), s.log.Discard(ctx, actionID))
	}
	now, err := withinBudget(context.WithoutCancel(ctx), func(ctx context.Context) (source.Snapshot, error) {
		return writer.Snapshot(ctx, before.Item.ID)
	})
	switch {
	case err == nil && bytes.Equal(now.Image, before.Image), errors.Is(failure, source.ErrUnsupported) && err != nil:
		return errors.Join(failure, s.log.Discard(ctx, actionID))
	case err == nil:
		return errors.Join(fmt.Errorf("%w; some or all of the write has landed, and undoing %s takes it back", failure, actionID), s.log.Finish(ctx, actionID, now.Image))
	}
	return fmt.Errorf("%w; the write may have landed, so the item as it was is kept under %s", failure, actionID)
}

// written shows a write to the index. Nothing that goes wrong by now may be reported as a failure,
// which would invite the caller to write again.
func (s *Service) written(ctx context.Context, m *mount, item source.Item, actionID string, logErr error) Written {
	w := Written{
		ActionID: actionID, ID: m.qualify(item.ID), Title: cut.Marked(item.Title, maxTitle), Status: item.Status,
		URL: item.URL, Hash: contentHash(item.Content),
	}
	if logErr != nil {
		w.Warnings = append(w.Warnings, "the write may not be undoable: "+logErr.Error())
	}
	w.Warnings = append(w.Warnings, indexWarnings(s.index.Put(context.WithoutCancel(ctx), m.key, time.Now(), item))...)
	return w
}

func indexWarnings(err error) []string {
	if err == nil {
		return nil
	}
	return []string{"searches will not see the change until the next refresh: " + err.Error()}
}

// lock lets one write to a source through at a time, from any process. id is empty for a new item.
func (s *Service) lock(ctx context.Context, m *mount, id string) (writer source.Writer, unlock func(), err error) {
	writer, err = m.writer()
	if err != nil {
		return nil, nil, err
	}
	dir := filepath.Join(s.stateDir, "locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	lock := flock.New(filepath.Join(dir, "source-"+m.place))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, nil, m.wrapError(fmt.Errorf("waiting for another write to finish: %w; try again", err))
	}
	local, isLocal := writer.(source.Local)
	if !isLocal || id == "" {
		return writer, func() { _ = lock.Unlock() }, nil
	}
	// A folder that is missing, or on a disk without locks, is left to the write itself.
	unlockFolder, err := textfile.LockDir(ctx, local.Folder(id))
	unlock = func() {
		unlockFolder()
		_ = lock.Unlock()
	}
	if err != nil && ctx.Err() != nil {
		unlock()
		return nil, nil, m.wrapError(fmt.Errorf("waiting for another write to finish: %w; try again", err))
	}
	return writer, unlock, nil
}
