// Package registry merges launch arguments, ai-tools.json, agent files and runtime registrations
// with each program's parsed help into immutable agents, and announces when they change.
//
// Readers take a [Snapshot], which never changes, and keep its agents for as long as a call lasts.
// A reload, a registration or a finished help probe builds a whole new one and closes the old one's
// [Snapshot.Stale]. A definition with a mistake stays in the snapshot as an unavailable agent.
//
// A project's files may be a stranger's or an agent's work. So at start-up, on a reload and in a
// registration alike, whatever goes beyond a read-only persona on a known agent CLI runs only once a
// person has approved it. terms.go and settings.go say what each key of the config asks for.
//
// It serves the agent-factory-mcp command. Its API is built from internal types, so other modules
// cannot use it.
package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
)

// Options is what the person who launched the server decided.
type Options struct {
	Root string
	// NoProject reports that Root is the root or home folder by accident of launch.
	NoProject bool
	// ConfigPath is empty to search Root.
	ConfigPath string
	AgentDirs  []string
	CLIs       []string
	// Access is for agents that set none, and MaxAccess caps them all. Either may be empty.
	Access, MaxAccess agent.Access
	AllowRegister     []string
	// Env is the environment that programs inherit.
	Env    []string
	Prober *discover.Prober

	Approvals trust.Store
	// Trust approves the project's files as they are at launch, for this process alone.
	Trust bool
	// StoredOnly makes the launch command approve nothing, not even the files that it names.
	StoredOnly bool
	// TrustCommand is the command line with which a person approves this project.
	TrustCommand string
	// UnderAgent reports that one of our agents started this process, which then approves nothing.
	UnderAgent bool
}

// Registry holds the current agents. It is safe for concurrent use.
type Registry struct {
	opts  Options
	files *projectFiles
	// life ends the probes, which outlive the calls that start them.
	life    context.Context
	end     context.CancelFunc
	probing sync.WaitGroup
	// openedAt is the stamp of the files that Open read.
	openedAt uint64

	// current is read without a lock, and replaced under mu.
	current atomic.Pointer[Snapshot]

	// mu guards what the next snapshot is built from.
	mu      sync.Mutex
	sources sources
	// atLaunch holds what the launch command approved.
	atLaunch []trust.Item
	runtime  []registration
	probes   map[string]*probe
	// probeAll is set once every probe should start without being waited for.
	probeAll bool
}

// Open reads the project's definitions. It starts no process: see ProbeAll and Await.
func Open(opts Options) *Registry {
	r := &Registry{opts: opts, files: newProjectFiles(opts), probes: map[string]*probe{}}
	r.life, r.end = context.WithCancel(context.Background())
	r.opts.Trust = opts.Trust && !opts.UnderAgent
	r.sources = load(opts)
	if !opts.StoredOnly {
		r.atLaunch = r.approvedAtLaunch()
	}
	r.openedAt = r.stamp()
	r.publish()
	return r
}

// Close ends the probes that are still running.
func (r *Registry) Close() {
	r.mu.Lock()
	r.end()
	r.mu.Unlock()
	r.probing.Wait()
}

// Snapshot returns the agents as they are now. It never waits, not even for a reload.
func (r *Registry) Snapshot() *Snapshot { return r.current.Load() }

// Refresh looks for each program again, in case it has been installed, upgraded or removed, and
// starts another attempt at each help page that could not be read.
func (r *Registry) Refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.start(r.publish().unread...)
}

// publish rebuilds the agents. The caller holds r.mu.
func (r *Registry) publish() *Snapshot {
	next := newBuilder(r, r.sources).snapshot(r.withRuntime(r.sources.definitions))
	previous := r.current.Swap(next)
	if r.probeAll {
		r.start(next.unprobed...)
	}
	if previous != nil {
		close(previous.stale)
	}
	return next
}

// Snapshot is the registry at one moment. It is immutable.
type Snapshot struct {
	// Agents holds every definition, available or not, in order of precedence.
	Agents []*Agent
	Teams  []*Team
	// Problems holds what is wrong outside any one agent.
	Problems []config.Problem
	// Config holds the settings in force, without those that await approval.
	Config *config.Config

	// sections holds what the config asks for outside its entries.
	sections       []trust.Item
	approvals      trust.Approvals
	approvalsStamp uint64
	howToApprove   string
	files          *projectFiles
	workFolders    []string

	byName    map[string]*Agent
	protected []string
	// unprobed holds the probes that have yet to finish, and unread those that failed.
	unprobed, unread []*probe
	stale            chan struct{}
}

// Stale is closed when a newer snapshot has replaced this one.
func (s *Snapshot) Stale() <-chan struct{} { return s.stale }

// Available returns the agents that can be called.
func (s *Snapshot) Available() []*Agent {
	return slices.DeleteFunc(slices.Clone(s.Agents), func(a *Agent) bool { return !a.Available() })
}

// Protected returns the files and folders that define the agents.
func (s *Snapshot) Protected() []string {
	paths := slices.Clone(s.protected)
	for _, a := range s.Agents {
		if a.Entry.SystemPromptFile != "" {
			paths = append(paths, a.Entry.SystemPromptFile)
		}
	}
	return paths
}

// Launched returns the name of the first agent that a launch argument defines.
func (s *Snapshot) Launched() (string, bool) {
	i := slices.IndexFunc(s.Agents, func(a *Agent) bool { return a.Origin == fromArgument })
	if i < 0 {
		return "", false
	}
	return s.Agents[i].Name, true
}

// Has reports whether an agent, available or not, has this tool name.
func (s *Snapshot) Has(name string) bool { return s.byName[nameKey(name)] != nil }

// Find returns the agent with this tool name, this title, or this CLI's default name.
func (s *Snapshot) Find(name string) (*Agent, error) {
	name = strings.TrimSpace(name)
	for _, candidate := range []string{name, config.ToolName(name), "ask-" + name} {
		if a, ok := s.byName[nameKey(candidate)]; ok {
			return a, nil
		}
	}
	var names []string
	for _, a := range s.Available() {
		names = append(names, a.Name)
	}
	hint := suggest.DidYouMean(name, names)
	const longestShown = 100
	name = cut.Marked(name, longestShown)
	if hint != "" {
		return nil, fmt.Errorf("no agent is named %q%s", name, hint)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no agent is named %q, and none is available", name)
	}
	const shown = 30
	if len(names) > shown {
		names = append(names[:shown], "...")
	}
	return nil, fmt.Errorf("no agent is named %q; the agents are [%s]", name, strings.Join(names, ", "))
}

// nameKey makes names that differ only in case collide, as they do in some clients.
func nameKey(name string) string { return strings.ToLower(name) }

func (o Options) getenv(name string) string { return environ.Get(o.Env, name) }
