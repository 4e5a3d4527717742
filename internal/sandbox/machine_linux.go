package sandbox

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// These variables make a machine offer less than it has, to show how an older one behaves.
const (
	landlockVariable   = "AGENT_FACTORY_LANDLOCK"
	namespacesVariable = "AGENT_FACTORY_NAMESPACES"
)

// self is this program, even after its file has been replaced.
const self = "/proc/self/exe"

// Local returns what this machine offers. The first call starts a process to find out.
func Local() Machine { return local() }

// Available reports whether this machine has a sandbox. With Landlock it starts no process.
func Available() bool { return landlockVersion() > 0 || Local().Holds() }

var local = sync.OnceValue(func() Machine {
	m := Machine{Landlock: landlockVersion()}
	if os.Getenv(namespacesVariable) == "0" {
		return m
	}
	// Root is best served without a user namespace, in which it could not open other users' files.
	m.privileged = os.Geteuid() == 0 && canMount(true)
	m.Namespaces = m.privileged || canMount(false)
	return m
})

// AllowsOthers reports whether a sandbox that a command starts itself can work here, if only outside ours.
func (m Machine) AllowsOthers() bool { return m.Namespaces || bubblewrapWorks() }

// bubblewrapWorks is true where a system grants namespaces to that one program, as Ubuntu can.
var bubblewrapWorks = sync.OnceValue(func() bool {
	return exec.Command("bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true").Run() == nil
})

func landlockVersion() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	if limit, err := strconv.Atoi(os.Getenv(landlockVariable)); err == nil {
		return min(version, max(limit, 0))
	}
	return version
}

// canMount tries the namespaces out, since some systems let a process make them and then refuse its mounts.
func canMount(privileged bool) bool {
	probe := exec.Cmd{Path: self, Args: []string{self, probeFlag}, Env: []string{}, SysProcAttr: namespaces(privileged, false)}
	return probe.Run() == nil
}

func namespaces(privileged, offline bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS}
	if offline {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if !privileged {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	return attr
}

func (m Machine) wrap(command proc.Command, p Policy, scratch, temp string) (proc.Command, error) {
	f := fence{Landlock: m.Landlock, Mounts: m.Namespaces, Offline: p.Offline, Nested: p.Nested, Temp: temp}
	// The first Landlock forbids moving a file to another folder, which most builds do.
	if m.Namespaces && (p.Nested || m.Landlock < landlockRefer) {
		f.Landlock = 0
	}
	if f.Mounts && f.Landlock < landlockSockets && !p.Nested {
		p.Hidden = slices.Concat(p.Hidden, waysOut(command.Env))
	}
	f.Rules = p.rules()
	if f.Mounts {
		f.Rules = quietGit(f.Rules, p.mirrors, scratch)
		for _, link := range p.ClosedLinks {
			f.Rules = append(f.Rules, rule{Path: link, Mode: hidden})
		}
		command.Attr = namespaces(m.privileged, p.Offline)
	}
	file := filepath.Join(scratch, "fence.json")
	data, _ := json.Marshal(f) // it holds only strings and numbers
	command.Args = slices.Concat([]string{confineFlag, file, command.Path}, command.Args)
	command.Path = self
	return command, os.WriteFile(file, data, 0o600)
}

// waysOut returns the well-known sockets through which a command could have another run outside.
func waysOut(env []string) []string {
	sockets := []string{"/run/docker.sock", "/var/run/docker.sock", "/run/podman", "/run/containerd", "/run/dbus", "/run/systemd/private"}
	user := strconv.Itoa(os.Getuid())
	sockets = append(sockets, "/tmp/tmux-"+user, "/tmp/codex-daemon-"+user)
	session := environ.Get(env, "XDG_RUNTIME_DIR")
	if session == "" {
		session = "/run/user/" + user
	}
	sockets = append(sockets, below(session, "bus", "systemd", "docker.sock", "podman", "gnupg", "keyring")...)
	return append(sockets, environ.Get(env, "SSH_AUTH_SOCK"), filepath.Join(environ.Get(env, "HOME"), ".docker/desktop"))
}
