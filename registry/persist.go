package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
)

// openEditor waits for the lock on the config file. The caller must not hold r.mu, or every other
// request would wait too.
func (r *Registry) openEditor(ctx context.Context) (*config.Editor, error) {
	if err := checkExists(r.opts.Root); err != nil {
		return nil, err
	}
	r.mu.Lock()
	path := r.configPath()
	r.mu.Unlock()
	return config.OpenEditor(ctx, path)
}

func (r *Registry) configPath() string {
	return cmp.Or(r.sources.config.Path, r.opts.ConfigPath, config.Candidates(r.opts.Root)[0])
}

func (r *Registry) checkPersist() error {
	switch {
	case r.opts.NoProject && r.opts.ConfigPath == "":
		return fmt.Errorf("persist is refused, because the server was started in %s and not in a project; start it with --dir PROJECT", r.opts.Root)
	case r.opts.MaxAccess != "" && r.opts.MaxAccess != agent.Full:
		return errors.New("persist is refused, because this server runs under an agent that may not change the config; call again without it")
	}
	return nil
}

// persist writes entry to the config file, approves what it writes, and returns the entry as the file
// now has it. A new file also gets the CLIs that were detected, because detection stops once there
// is a config. The caller holds r.mu.
func (r *Registry) persist(editor *config.Editor, entry config.Entry, replace bool) (config.Entry, error) {
	var detected []config.Entry
	for _, a := range r.Snapshot().Agents {
		if a.Origin == fromDetection {
			detected = append(detected, a.Entry)
		}
	}
	var err error
	if replace {
		err = editor.Replace(entry)
	} else {
		err = editor.Persist(entry, detected)
	}
	if err != nil {
		return entry, err
	}
	return editor.AsSaved(entry), r.approveSaved(editor, append(detected, entry))
}

// approveSaved approves entries for later sessions, whatever access those are launched with.
func (r *Registry) approveSaved(editor *config.Editor, entries []config.Entry) error {
	b := newBuilder(r, r.sources)
	b.opts.Access = ""
	var items []trust.Item
	for _, e := range entries {
		for _, d := range define(fromConfig, editor.AsSaved(e)) {
			if it := b.itemOf(d); it.Asks() {
				items = append(items, it)
			}
		}
	}
	if len(items) == 0 || !r.MayApprove() {
		return nil
	}
	if err := r.opts.Approvals.Approve(items...); err != nil {
		return fmt.Errorf("it is in the config, but its approval could not be recorded: %w", err)
	}
	return nil
}
