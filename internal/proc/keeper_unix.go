//go:build unix

package proc

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
)

// keeper starts the trees of one Runner. Its zero value is ready.
type keeper struct {
	mu           sync.Mutex
	id, runs     uint32
	outer        string // the markers of the runs that we are part of ourselves
	reaper       *reaper
	adopting     bool
	stopAdopting func()
}

// tree is the processes of one run.
type tree struct {
	root   identity
	claim  claim
	reaper *reaper
	// adopted is set where the tree's orphans become our children.
	adopted bool
}

// start starts cmd in a session of its own, marked as a new run.
func (k *keeper) start(cmd *exec.Cmd) (*tree, error) {
	stamp, reaper, err := k.nextRun()
	if err != nil {
		return nil, err
	}
	marker := formatMarker(stamp)
	cmd.Env = append(cmd.Env, markerVariable+"="+strings.TrimSpace(k.outer+" "+marker))
	cmd.SysProcAttr.Setsid = true
	if err := spawn(cmd, stamp); err != nil {
		return nil, err
	}
	root := identify(cmd.Process.Pid)
	reaper.watch(root)
	return &tree{
		root:    root,
		claim:   claim{marker: marker, since: root.start, roots: map[identity]bool{root: true}},
		reaper:  reaper,
		adopted: k.adopting,
	}, nil
}

func (k *keeper) nextRun() (stamp uint64, _ *reaper, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.reaper == nil {
		k.id = 1<<30 | rand.Uint32()>>2
		k.outer, _ = InheritedEnv(markerVariable)
		k.reaper, err = startReaper(fmt.Sprintf("%08x", k.id), k.outer)
		if err != nil {
			return 0, nil, fmt.Errorf("the process that cleans up after a crash did not start: %w", err)
		}
		k.stopAdopting, k.adopting = adoptOrphans()
	}
	k.runs++
	return uint64(k.id)<<32 | uint64(k.runs), k.reaper, nil
}

func (k *keeper) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.reaper != nil {
		k.reaper.stop()
		if k.adopting {
			k.stopAdopting()
		}
		k.reaper = nil
	}
}

func formatMarker(stamp uint64) string { return fmt.Sprintf("%016x", stamp) }

func (t *tree) end()        { end(t.members) }
func (t *tree) rootWaited() { waited(t.root.pid) }
func (t *tree) release()    { t.reaper.forget(t.root) }

// scan finds the members the slow way. No run has a process in our session.
func (t *tree) scan() []entry {
	self, _ := lookup(os.Getpid())
	return t.claim.scan(func(e entry) bool { return e.session == self.session })
}
