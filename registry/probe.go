package registry

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
)

// probe is the reading of one help page, or with whole of all that it leads to. The registry's mutex guards its fields.
type probe struct {
	at    located
	sub   []string
	whole bool
	// afterFailure marks a whole probe whose first page could not be read.
	afterFailure bool
	running      bool
	help         *helpparse.Help
	err          error
}

func (p *probe) finished() bool { return p.help != nil || p.err != nil }

// probe returns the probe of a page, which is finished at once if the page is cached.
func (b *builder) probe(at located, sub []string) *probe { return b.share(&probe{at: at, sub: sub}) }

// wholeProbe is like probe, for the page with those that it points to and the manual. first is the
// finished probe of the page itself.
func (b *builder) wholeProbe(first *probe) *probe {
	return b.share(&probe{at: first.at, sub: first.sub, whole: true, afterFailure: first.err != nil})
}

// share returns the registry's probe that is like p, which is p if there is none yet.
func (b *builder) share(p *probe) *probe {
	program := p.at.program
	kind := fmt.Sprint(p.whole, p.afterFailure)
	key := strings.Join(slices.Concat([]string{kind, p.at.fingerprint, program.Path}, program.Args, []string{""}, p.sub), "\x00")
	if known, ok := b.registry.probes[key]; ok {
		p = known
	} else if p.whole {
		p.help, _ = b.opts.Prober.CachedDescription(program, p.sub...)
	} else {
		p.help, _ = b.opts.Prober.Cached(program, p.sub...)
	}
	b.registry.probes[key] = p
	b.probes[p] = true
	return p
}

// firstPagesFirst leaves out the whole probes while others are to be run, which the first list of
// tools is waiting for.
func firstPagesFirst(probes []*probe) []*probe {
	first := slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool { return p.whole })
	if len(first) > 0 {
		return first
	}
	return probes
}

// await notes the unfinished probes among those that can change the agent's tool.
func (a *Agent) await(probes ...*probe) {
	for _, p := range probes {
		if !p.finished() {
			a.awaited = append(a.awaited, p)
		}
	}
}

// start runs the probes that are not running already. The caller holds r.mu.
func (r *Registry) start(probes ...*probe) {
	for _, p := range probes {
		if p.running || r.life.Err() != nil {
			continue
		}
		p.running = true
		r.probing.Go(func() {
			read := r.opts.Prober.Help
			if p.whole {
				read = r.opts.Prober.Describe
			}
			help, err := read(r.life, p.at.program, p.at.env, p.sub...)
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.life.Err() == nil {
				p.help, p.err, p.running = help, err, false
				r.publish()
			}
		})
	}
}

// ProbeAll starts reading every help page that is not cached, now and after each change.
func (r *Registry) ProbeAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.probeAll = true
	r.start(r.Snapshot().unprobed...)
}

// Probed waits for every help page, or for ctx to end, and returns the agents as they then are.
func (r *Registry) Probed(ctx context.Context) *Snapshot {
	return r.waitFor(ctx, func(s *Snapshot) []*probe { return s.unprobed })
}

// Settled is like Probed, but waits only for the pages without which a tool cannot be listed.
func (r *Registry) Settled(ctx context.Context) *Snapshot {
	return r.waitFor(ctx, func(s *Snapshot) (probes []*probe) {
		for _, a := range s.Agents {
			probes = append(probes, a.awaited...)
		}
		return probes
	})
}

// Await returns the named agent once the help that shapes it and its fallbacks has been read.
func (r *Registry) Await(ctx context.Context, name string) (*Agent, error) {
	s := r.waitFor(ctx, func(s *Snapshot) (probes []*probe) {
		if asked, err := s.Find(name); err == nil {
			for _, a := range append(fallbackChain(s, asked), asked) {
				probes = slices.Concat(probes, a.awaited, a.enriching)
			}
		}
		return probes
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.Find(name)
}

// SubcommandHelp returns all that an agent's program says about one of its subcommands.
func (r *Registry) SubcommandHelp(ctx context.Context, a *Agent, sub []string) (*helpparse.Help, error) {
	env, err := a.Entry.Environ(r.opts.Env)
	if err != nil {
		return nil, err
	}
	return r.opts.Prober.Describe(ctx, a.Program, probeEnviron(a.Entry, env, r.Snapshot().Config), sub...)
}

// probeEnviron returns env without the keys and tokens that are not the program's own, for reading its help.
func probeEnviron(e config.Entry, env []string, cfg *config.Config) []string {
	own := slices.Collect(maps.Keys(e.Env))
	return secret.Filter{Own: own, Withheld: cfg.Knowledge.TokenVariables(), Others: true}.Apply(env)
}

// waitFor runs the probes that unfinished names, and returns the first snapshot for which it names
// none. It takes no lock unless there is a probe to start.
func (r *Registry) waitFor(ctx context.Context, unfinished func(*Snapshot) []*probe) *Snapshot {
	for {
		s := r.Snapshot()
		probes := unfinished(s)
		if len(probes) == 0 {
			return s
		}
		r.mu.Lock()
		if r.Snapshot() == s { // otherwise the probes may have finished meanwhile
			r.start(probes...)
		}
		r.mu.Unlock()
		select {
		case <-s.stale:
		case <-ctx.Done():
			return s
		case <-r.life.Done():
			return s
		}
	}
}
