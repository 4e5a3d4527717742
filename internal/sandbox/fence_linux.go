package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// These start the two helpers. They are flags so that any other program refuses them.
const (
	confineFlag = "--internal-sandbox"
	probeFlag   = "--internal-sandbox-probe"
)

// exitNotStarted is what a shell exits with for a command that it cannot run.
const exitNotStarted = 126

// A fence is what the helper applies to itself before it becomes the command.
type fence struct {
	Rules rules
	// Landlock is the version to use, or 0. Mounts reports that the helper has its own namespaces.
	Landlock        int
	Mounts          bool
	Offline, Nested bool
	Temp            string
}

// init returns at once, unless this process was started to confine a command. It then becomes that
// command, or exits. From main it would first wait for every other package, which takes three times as long.
func init() {
	var err error
	switch {
	case len(os.Args) == 2 && os.Args[1] == probeFlag:
		err = fence{Rules: rules{{Path: "/dev/zero", Mode: hidden}}}.mount()
	case len(os.Args) > 3 && os.Args[1] == confineFlag:
		err = become(os.Args[2], os.Args[3:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "the sandbox could not start it: %v\n", err)
		os.Exit(exitNotStarted)
	}
	os.Exit(0)
}

func become(file string, argv []string) error {
	runtime.LockOSThread() // capabilities and filters belong to the thread that calls exec
	var f fence
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &f); err != nil {
		return err
	}
	for _, step := range []func() error{f.enterNamespaces, f.restrictPaths, dropPrivileges, f.filterCalls} {
		if err := step(); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s: %w", argv[0], syscall.Exec(argv[0], argv, os.Environ()))
}

// dropPrivileges leaves root only the capabilities that concern files and users, and others none.
// Without new privileges, exec cannot bring any back.
func dropPrivileges() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
		1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETFCAP | 1<<unix.CAP_NET_BIND_SERVICE
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var had, left [2]unix.CapUserData
	if err := unix.Capget(&header, &had[0]); err != nil {
		return fmt.Errorf("capget: %w", err)
	}
	left[0] = unix.CapUserData{Effective: had[0].Effective & kept, Permitted: had[0].Permitted & kept}
	if err := unix.Capset(&header, &left[0]); err != nil {
		return fmt.Errorf("capset: %w", err)
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}
