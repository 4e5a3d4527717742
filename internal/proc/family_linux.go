package proc

import (
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// family guards what the kernel keeps once per process, however many Runners
// there are: our resource limits and our list of children.
var family struct {
	sync.Mutex
	started map[int]int // children that os/exec waits for; a count, as a pid is free before waited is called
}

// spawn starts cmd, stamped unless stamp is zero.
func spawn(cmd *exec.Cmd, stamp uint64) error {
	family.Lock()
	defer family.Unlock()
	if stamp != 0 {
		restore := stampSelf(stamp)
		defer restore()
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if family.started == nil {
		family.started = map[int]int{}
	}
	family.started[cmd.Process.Pid]++
	return nil
}

func waited(pid int) {
	family.Lock()
	defer family.Unlock()
	family.started[pid]--
	if family.started[pid] == 0 {
		delete(family.started, pid)
	}
}

// adoptOrphans makes this process the parent of every descendant that loses
// its own, and until stop is called waits for those that exit, as init would.
// It reports false if the kernel cannot do that, or cannot list children.
func adoptOrphans() (stop func(), ok bool) {
	if !canListChildren() || unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil {
		return nil, false
	}
	exits, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(exits, unix.SIGCHLD)
	go func() {
		defer close(done)
		for range exits {
			liveOrphans(func(entry) bool { return false })
		}
	}()
	return func() {
		signal.Stop(exits)
		close(exits)
		<-done
	}, true
}

// canListChildren is false on kernels built without CONFIG_PROC_CHILDREN.
func canListChildren() bool {
	return unix.Access(childrenPath(), unix.R_OK) == nil
}

// members lists the tree's live processes. Each of them is below the root or
// below an orphan that we adopted, so when a run has left nothing behind, one
// look at our own children proves it.
func (t *tree) members() []entry {
	if !t.adopted {
		return t.scan()
	}
	for {
		// The root comes first: by the time it has exited, its children are ours.
		var tops []entry
		if root, ok := lookup(t.root.pid); ok && root.identity == t.root && !root.exited {
			tops = append(tops, root)
		}
		tops = append(tops, liveOrphans(func(e entry) bool { return e.start >= t.root.start })...)
		if len(tops) == 0 {
			return t.claim.among(nil) // which lets go of the root
		}
		// A walk down from tops would miss a process whose parent exits meanwhile.
		members := t.scan()
		// An orphan that exited before its marker was read may have been a member's parent.
		if len(members) > 0 || !slices.ContainsFunc(tops, func(e entry) bool { return !e.alive() }) {
			return members
		}
	}
}

// liveOrphans waits for the adopted children that have exited, and returns
// those of the rest that are wanted. A child in our own session is no run's:
// other code in this process started it, and will wait for it.
func liveOrphans(wanted func(entry) bool) []entry {
	session, _ := unix.Getsid(0)
	family.Lock()
	defer family.Unlock()
	for {
		var live []entry
		reaped := false
		for _, pid := range ownChildren() {
			if family.started[pid] > 0 {
				continue
			}
			switch e, ok := lookup(pid); {
			case !ok || e.session == session:
			case e.exited:
				got, _ := unix.Wait4(pid, nil, unix.WNOHANG, nil)
				reaped = reaped || got == pid
			case wanted(e):
				live = append(live, e)
			}
		}
		if !reaped { // else it may have left us children since the list was read
			return live
		}
	}
}

// ownChildren returns a list with no gap. The kernel may skip an entry when
// another is waited for meanwhile, so a list counts once a second reading still
// begins with it.
func ownChildren() []int {
	for list := readChildren(); ; {
		again := readChildren()
		if len(again) >= len(list) && slices.Equal(list, again[:len(list)]) {
			return list
		}
		list = again
	}
}
