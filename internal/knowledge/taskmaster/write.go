package taskmaster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// imageKeys are the members that an image holds, each as it is written. An image leaves out what
// Taskmaster rewrites when other tasks change, so that work elsewhere does not block an undo.
func imageKeys() []string {
	return []string{"title", "description", "details", "testStrategy", "priority", "status"}
}

func statuses() []string {
	return []string{"pending", "in-progress", "review", "done", "deferred", "cancelled", "blocked"}
}

// Snapshot reads one task or subtask.
func (t Tasks) Snapshot(_ context.Context, id string) (source.Snapshot, error) {
	b, err := t.load()
	if err != nil {
		return source.Snapshot{}, err
	}
	found, err := b.findUnique(id)
	if err != nil {
		return source.Snapshot{}, err
	}
	return b.snapshot(found)
}

func (b *board) snapshot(t task) (source.Snapshot, error) {
	members := map[string]string{}
	for _, key := range imageKeys() {
		members[key] = raw(member(t.Value, key))
	}
	image, err := json.Marshal(members)
	return source.Snapshot{Item: b.item(t), Image: image, Rest: b.additions(t), Related: strings.Join(family(t.parent), "\n")}, err
}

// additions names what a task has that Create does not give it, or is empty.
func (b *board) additions(t task) string {
	var added []string
	for _, m := range t.Value.Value.(*hujson.Object).Members {
		key := text(&m.Name)
		// Taskmaster writes times and empty values of its own accord.
		routine := slices.Contains(append(imageKeys(), "id", "createdAt", "updatedAt"), key)
		empty := slices.Contains([]string{"null", `""`, "[]", "{}"}, strings.Join(strings.Fields(raw(&m.Value)), ""))
		if !routine && !empty {
			added = append(added, key)
		}
	}
	if b.hasDependants(t) {
		added = append(added, "dependants")
	}
	return strings.Join(added, ", ")
}

// Create adds a task to a tag that exists, by default the active one.
func (t Tasks) Create(ctx context.Context, draft source.Draft) (created source.Snapshot, err error) {
	if err := checkFields(len(draft.Tags) > 0, draft.DueDate != ""); err != nil {
		return created, err
	}
	err = t.edit(ctx, func(b *board) error {
		name := cmp.Or(draft.Project, b.activeTag())
		at := slices.IndexFunc(b.tags, func(t tag) bool { return t.name == name })
		if at < 0 {
			return fmt.Errorf("tag %q %w; add it with task-master add-tag", name, source.ErrNotFound)
		}
		added, err := b.add(b.tags[at], draft)
		if err == nil {
			created, err = b.snapshot(added)
		}
		return err
	})
	return created, err
}

func (b *board) add(to tag, draft source.Draft) (task, error) {
	number, margin := 1, "      "
	for _, existing := range to.tasks.Elements {
		n, _ := strconv.Atoi(text(member(&existing, "id")))
		number = max(number, n+1)
		margin = string(existing.BeforeExtra[len(bytes.TrimRight(existing.BeforeExtra, " \t")):])
	}
	eol := textfile.LineEnd(b.root.String())
	written, err := encode(struct {
		ID           int    `json:"id"`
		Title        string `json:"title"`
		Description  string `json:"description"`
		Details      string `json:"details"`
		TestStrategy string `json:"testStrategy"`
		Status       string `json:"status"`
		Dependencies [0]int `json:"dependencies"`
		Priority     string `json:"priority"`
		Subtasks     [0]int `json:"subtasks"`
	}{ID: number, Title: draft.Title, Description: draft.Title, Details: draft.Content, Status: "pending", Priority: "medium"}, margin, eol)
	if err != nil {
		return task{}, err
	}
	value, err := hujson.Parse([]byte(eol + margin + written))
	to.tasks.Elements = append(to.tasks.Elements, value)
	return task{tag: to.name, number: strconv.Itoa(number), Value: &value}, err
}

func checkFields(tags, due bool) error {
	if tags || due {
		return fmt.Errorf("writing tags and due dates is %w by Taskmaster (its own tags are projects here); leave them out", source.ErrUnsupported)
	}
	return nil
}

// Predict returns the image that Update would leave.
func (t Tasks) Predict(current source.Snapshot, patch source.Patch) ([]byte, error) {
	if err := checkFields(patch.Tags != nil, patch.DueDate != nil); err != nil {
		return nil, err
	}
	changes := map[string]*string{"title": patch.Title}
	if patch.ChangesContent() {
		changes["details"] = new(patch.NewContent(current.Item.Content))
	}
	if patch.Status != nil {
		status := strings.ToLower(*patch.Status)
		if status == source.StatusOpen {
			status = "pending"
		}
		if !slices.Contains(statuses(), status) {
			return nil, fmt.Errorf("status %q is %w; use one of %s", *patch.Status, source.ErrUnsupported, strings.Join(statuses(), ", "))
		}
		changes["status"] = &status
	}
	var members map[string]string
	err := json.Unmarshal(current.Image, &members)
	for key, value := range changes {
		if value != nil && err == nil {
			members[key], err = encode(*value, "", "")
		}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(members)
}

// Update patches a task or subtask. A subtask's status carries over to its parent, as in Taskmaster.
func (t Tasks) Update(ctx context.Context, current source.Snapshot, patch source.Patch) (source.Snapshot, error) {
	image, err := t.Predict(current, patch)
	if err != nil {
		return source.Snapshot{}, err
	}
	return t.store(ctx, current, source.Snapshot{Image: image})
}

// Restore puts a task's members back as they were written.
func (t Tasks) Restore(ctx context.Context, current, before source.Snapshot) error {
	_, err := t.store(ctx, current, before)
	return err
}

func (t Tasks) store(ctx context.Context, current, wanted source.Snapshot) (after source.Snapshot, err error) {
	var members map[string]string
	if err := json.Unmarshal(wanted.Image, &members); err != nil {
		return after, err
	}
	err = t.editTask(ctx, current, func(b *board, found task) error {
		was := family(found.parent)
		for _, key := range imageKeys() {
			if raw(member(found.Value, key)) != members[key] {
				setRaw(found.Value, key, members[key])
			}
		}
		followSubtasks(found.parent, was, wanted.Related)
		after, err = b.snapshot(found)
		return err
	})
	return after, err
}

// Remove deletes a task, unless something has since been added to it.
func (t Tasks) Remove(ctx context.Context, current source.Snapshot) (source.Removal, error) {
	return source.Deleted, t.editTask(ctx, current, func(b *board, found task) error {
		if added := b.additions(found); added != "" {
			return fmt.Errorf("task %s has %w: it has gained %s", found.id(), source.ErrConflict, added)
		}
		tasks := b.tags[slices.IndexFunc(b.tags, func(t tag) bool { return t.name == found.tag })].tasks
		tasks.Elements = slices.DeleteFunc(slices.Clone(tasks.Elements), func(v hujson.Value) bool { return v.Value == found.Value.Value })
		return nil
	})
}

func (b *board) hasDependants(t task) bool {
	return slices.ContainsFunc(b.tasks, func(other task) bool {
		// A subtask's plain numbers name its siblings.
		return other.tag == t.tag && !strings.Contains(other.number, ".") && slices.Contains(texts(other.Value, "dependencies"), t.number)
	})
}

func (t Tasks) editTask(ctx context.Context, current source.Snapshot, change func(*board, task) error) error {
	return t.edit(ctx, func(b *board) error {
		found, err := b.findUnique(current.Item.ID)
		if err != nil {
			return err
		}
		if now, err := b.snapshot(found); err != nil || !bytes.Equal(now.Image, current.Image) {
			return cmp.Or(err, fmt.Errorf("task %s has %w", found.id(), source.ErrConflict))
		}
		return change(b, found)
	})
}

// edit reads, changes and replaces the file while it holds Taskmaster's lock.
func (t Tasks) edit(ctx context.Context, change func(*board) error) error {
	file, err := t.file()
	if err != nil {
		return err
	}
	if err := t.checkInside(file); err != nil {
		return err
	}
	unlock, err := lock(ctx, file)
	if err != nil {
		return err
	}
	defer unlock()
	data, err := textfile.ReadBytes(file, maxFile)
	if err != nil {
		return err
	}
	edited, err := textfile.EditBytes(data, func(content string) (string, error) {
		b, err := parse(file, content)
		if err != nil {
			return "", err
		}
		err = change(b)
		return b.root.String(), err
	})
	if err != nil {
		return err
	}
	return textfile.Rewrite(file, data, edited, 0o644)
}

func (t Tasks) checkInside(file string) error {
	base, baseErr := filepath.EvalSymlinks(t.Path)
	target, targetErr := filepath.EvalSymlinks(file)
	if err := cmp.Or(baseErr, targetErr); err != nil {
		return err
	}
	if !paths.Within(base, target) {
		return fmt.Errorf("%s leads outside the source's folder; to write to it, set the source's path to %s", file, target)
	}
	return nil
}
