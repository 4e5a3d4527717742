// Package taskmaster is the source for a Taskmaster tasks.json, tagged or legacy.
//
// A project is a tag, an id is "tag:4" or for a subtask "tag:4.2", and the content is "details".
package taskmaster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const (
	maxFile    = 64 << 20
	defaultTag = "master"
)

// Tasks is one tasks file.
type Tasks struct {
	// Path is absolute: the file itself, the .taskmaster folder, or the project that has one.
	Path string
}

func (t Tasks) file() (string, error) {
	for _, below := range []string{".", ".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json"} {
		file := filepath.Join(t.Path, below)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return file, nil
		}
	}
	return "", fmt.Errorf("there is no tasks.json at %s; add a task with task-master or correct the source's path", t.Path)
}

// board is a parsed tasks file.
type board struct {
	file  string
	root  *hujson.Value
	tags  []tag
	tasks []task
	// uses counts the tasks that have each address. Taskmaster does not keep them distinct.
	uses map[string]int
}

type tag struct {
	name  string
	tasks *hujson.Array
}

// task is a task or a subtask. Its number is "4" or "4.2".
type task struct {
	tag, number string
	*hujson.Value
	// earlier is how many tasks before this one have the same address.
	earlier int
	// parent is nil unless this is a subtask.
	parent *hujson.Value
}

// address is how Taskmaster names the task.
func (t task) address() string { return t.tag + ":" + t.number }

func (t task) id() string {
	if t.earlier > 0 {
		return fmt.Sprintf("%s~%d", t.address(), t.earlier+1)
	}
	return t.address()
}

func (t task) field(key string) string { return text(member(t.Value, key)) }

func (t Tasks) load() (*board, error) {
	file, err := t.file()
	if err != nil {
		return nil, err
	}
	content, err := textfile.Read(file, maxFile)
	if err != nil {
		return nil, err
	}
	return parse(file, content)
}

func parse(file, content string) (*board, error) {
	root, err := hujson.Parse([]byte(content))
	if err != nil {
		return nil, fmt.Errorf("%s is not valid JSON: %w", file, err)
	}
	b := &board{file: file, root: &root, uses: map[string]int{}}
	object, isObject := root.Value.(*hujson.Object)
	if !isObject {
		return nil, fmt.Errorf("%s is not a Taskmaster file: it must hold a JSON object", file)
	}
	b.addTag(defaultTag, &root)
	for i := range object.Members {
		b.addTag(text(&object.Members[i].Name), &object.Members[i].Value)
	}
	if len(b.tags) == 0 && len(object.Members) > 0 {
		return nil, fmt.Errorf(`%s is not a Taskmaster file: it has no "tasks" list`, file)
	}
	return b, nil
}

func (b *board) addTag(name string, holder *hujson.Value) {
	if tasks := list(holder, "tasks"); tasks != nil {
		b.tags = append(b.tags, tag{name, tasks})
		b.addTasks(name, "", nil, tasks.Elements)
	}
}

func (b *board) addTasks(tag, prefix string, parent *hujson.Value, values []hujson.Value) {
	for i := range values {
		if number := text(member(&values[i], "id")); number != "" {
			number = prefix + strings.TrimPrefix(number, prefix)
			t := task{tag: tag, number: number, Value: &values[i], parent: parent}
			t.earlier = b.uses[t.address()]
			b.uses[t.address()]++
			b.tasks = append(b.tasks, t)
			b.addTasks(tag, number+".", &values[i], elements(&values[i], "subtasks"))
		}
	}
}

func (b *board) find(id string) (task, error) {
	at := slices.IndexFunc(b.tasks, func(t task) bool { return t.id() == id })
	if at < 0 {
		return task{}, fmt.Errorf("task %q %w; ids look like master:4 or master:4.2", id, source.ErrNotFound)
	}
	return b.tasks[at], nil
}

// findUnique is find for a write. Tasks that share an address are told apart by their order
// alone, which may have changed since they were read.
func (b *board) findUnique(id string) (task, error) {
	t, err := b.find(id)
	if n := b.uses[t.address()]; err == nil && n > 1 {
		return task{}, fmt.Errorf("%s is ambiguous: %d tasks have that id; give each its own in %s", t.address(), n, b.file)
	}
	return t, err
}

func (b *board) item(t task) source.Item {
	var extra []string
	for _, line := range [][2]string{
		{"Description", t.field("description")}, {"Test strategy", t.field("testStrategy")},
		{"Priority", t.field("priority")}, {"Depends on", strings.Join(texts(t.Value, "dependencies"), ", ")},
	} {
		if line[1] != "" {
			extra = append(extra, line[0]+": "+line[1])
		}
	}
	return source.Item{
		ID: t.id(), Project: t.tag, Title: t.field("title"), Content: t.field("details"), Extra: strings.Join(extra, "\n"),
		Tags: texts(t.Value, "tags"), Status: t.field("status"), URL: source.FileURL(b.file, t.id()),
	}
}

// List yields every task and subtask of every tag.
func (t Tasks) List(ctx context.Context, yield func(source.Item) error) error {
	b, err := t.load()
	err = cmp.Or(context.Cause(ctx), err)
	if err != nil {
		return err
	}
	for _, task := range b.tasks {
		if err := yield(b.item(task)); err != nil {
			return err
		}
	}
	return nil
}

// Get reads one task or subtask.
func (t Tasks) Get(_ context.Context, id string) (source.Item, error) {
	b, err := t.load()
	if err != nil {
		return source.Item{}, err
	}
	found, err := b.find(id)
	if err != nil {
		return source.Item{}, err
	}
	return b.item(found), nil
}

// Link returns the file's URL, with the id as its fragment.
func (t Tasks) Link(ctx context.Context, id string) (string, error) {
	item, err := t.Get(ctx, id)
	return item.URL, err
}

// Projects returns the tags.
func (t Tasks) Projects(context.Context) ([]source.Project, error) {
	b, err := t.load()
	if err != nil {
		return nil, err
	}
	var projects []source.Project
	for _, tag := range b.tags {
		projects = append(projects, source.Project{ID: tag.name})
	}
	return projects, nil
}

// activeTag returns the tag that Taskmaster itself would add to.
func (b *board) activeTag() string {
	var settings struct {
		CurrentTag, ActiveTag string
		Global                struct{ DefaultTag string }
	}
	for _, name := range []string{"state.json", "config.json"} {
		// Taskmaster also passes over a file that it cannot read.
		content, _ := textfile.Read(filepath.Join(b.file, "..", "..", name), maxFile)
		_ = json.Unmarshal([]byte(content), &settings)
	}
	return cmp.Or(os.Getenv("TASKMASTER_TAG"), settings.CurrentTag, settings.ActiveTag, settings.Global.DefaultTag, defaultTag)
}
