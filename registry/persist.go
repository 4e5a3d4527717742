package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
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

// persist writes entry to the config file. A new file also gets the CLIs that were detected,
// because detection stops once there is a config. The caller holds r.mu.
func (r *Registry) persist(editor *config.Editor, entry config.Entry, replace bool) error {
	if replace {
		return editor.Replace(entry)
	}
	var detected []config.Entry
	for _, a := range r.Snapshot().Agents {
		if a.Origin == fromDetection {
			detected = append(detected, a.Entry)
		}
	}
	return editor.Persist(entry, detected)
}
