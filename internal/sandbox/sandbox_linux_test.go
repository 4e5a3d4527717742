package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// attemptFlag makes the test binary try one thing that a shell cannot.
const attemptFlag = "--attempt"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == attemptFlag {
		if err := attempt(os.Args[2], os.Args[3]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func attempt(what, target string) error {
	switch what {
	case "truncate":
		return os.Truncate(target, 0)
	case "open-truncating":
		_, err := os.OpenFile(target, os.O_RDONLY|os.O_TRUNC, 0)
		return err
	case "pair":
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: target})
	}
	var dialer net.Dialer
	network, multipath := strings.CutPrefix(what, "multipath-")
	dialer.SetMultipathTCP(multipath)
	conn, err := dialer.Dial(network, target)
	if err != nil {
		return err
	}
	_, err = conn.Write([]byte("x"))
	return err
}

// world is a home folder, a project and a state folder, on one kind of machine.
type world struct {
	t                *testing.T
	machine          Machine
	home, dir, state string
}

// eachMachine runs test on this machine, and on the older and stricter ones that it can stand in for.
func eachMachine(t *testing.T, test func(*testing.T, world)) {
	here := Local()
	if !here.Holds() {
		t.Skip(ErrUnavailable)
	}
	seen := map[Machine]bool{}
	for _, version := range []int{here.Landlock, 4, 2, 1, 0} {
		for _, namespaces := range []bool{here.Namespaces, false} {
			m := Machine{Landlock: min(version, here.Landlock), Namespaces: namespaces, privileged: here.privileged}
			if seen[m] || !m.Holds() {
				continue
			}
			seen[m] = true
			t.Run(m.String(), func(t *testing.T) { test(t, newWorld(t, m)) })
		}
	}
}

func newWorld(t *testing.T, m Machine) world {
	base, err := os.MkdirTemp("", "w") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { removeAll(base) })
	home := filepath.Join(base, "home")
	w := world{t, m, home, filepath.Join(home, "project"), filepath.Join(home, ".local/state/product")}
	for _, name := range []string{
		".ssh/id_rsa", ".aws/config", ".netrc", ".bashrc", "notes.txt", ".local/state/product/state.db",
		"project/a.txt", "project/.env", "project/.env.example", "project/api/.env.local", "project/.git/hooks/sample", "project/ai-tools.json",
	} {
		w.write(filepath.Join(home, name))
	}
	return w
}

func (w world) write(path string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("text\n"), 0o644)); err != nil {
		w.t.Fatal(err)
	}
}

// run runs a shell line in the sandbox, in which $TRY is the program for [attempt].
func (w world) run(r agent.Rights, line string) (output string, ok bool) {
	w.t.Helper()
	program, _ := os.Executable()
	env := []string{"HOME=" + w.home, "PATH=/usr/bin:/bin", "TRY=" + program + " " + attemptFlag, "GORACE=atexit_sleep_ms=0"}
	scratch := filepath.Join(w.state, "scratch", "one")
	defer Remove(scratch)
	policy := PolicyOf(r, Place{Dir: w.dir, Env: env, StateDir: w.state})
	c, err := w.machine.Confine(proc.Command{Path: "/bin/sh", Args: []string{"-c", line}, Dir: w.dir, Env: env}, policy, scratch)
	if err != nil {
		w.t.Fatal(err)
	}
	var printed bytes.Buffer
	cmd := exec.Cmd{Path: c.Path, Args: append([]string{c.Path}, c.Args...), Dir: c.Dir, Env: c.Env, SysProcAttr: c.Attr, Stdout: &printed, Stderr: &printed}
	err = cmd.Run()
	if strings.Contains(printed.String(), "could not start") {
		w.t.Fatal(printed.String())
	}
	return printed.String(), err == nil
}

func (w world) can(r agent.Rights, lines ...string) {
	w.t.Helper()
	for _, line := range lines {
		if output, ok := w.run(r, line); !ok {
			w.t.Errorf("%s: %s", line, output)
		}
	}
}

func (w world) cannot(r agent.Rights, lines ...string) {
	w.t.Helper()
	for _, line := range lines {
		if _, ok := w.run(r, line); ok {
			w.t.Errorf("it could run: %s", line)
		}
	}
}

func TestAReaderSeesNoSecretAndChangesNothing(t *testing.T) {
	eachMachine(t, func(_ *testing.T, w world) {
		r := agent.Rights{Level: agent.ReadOnly}
		w.can(r, "cat a.txt .env.example ~/notes.txt", "echo x >/dev/null", `echo x >$TMPDIR/a && cat $TMPDIR/a`)
		w.cannot(r,
			"cat .env", "cat api/.env.local", "cat ~/.ssh/id_rsa", "cat ~/.aws/config", "cat ~/.netrc", "cat ~/.local/state/product/state.db",
			`ln -s ~/.ssh $TMPDIR/l && sh -c "cat $TMPDIR/l/id_rsa"`, `ln .env $TMPDIR/h && cat $TMPDIR/h`,
			fmt.Sprintf("cat /proc/%d/environ", os.Getpid()), fmt.Sprintf("cat /proc/%d/root$HOME/.netrc", os.Getpid()),
			"touch new", "echo x >>a.txt", "rm a.txt", "mkdir ~/new", "$TRY truncate a.txt", "$TRY open-truncating a.txt",
		)
		if w.machine.Namespaces {
			w.cannot(r, "chmod 777 a.txt", "umount ~/.ssh", "unshare -Urm sh -c 'umount ~/.ssh; cat ~/.ssh/id_rsa'")
		}
		r.Read = []string{filepath.Join(w.dir, ".env"), filepath.Join(w.home, ".aws/config"), w.home}
		w.can(r, "cat .env ~/.aws/config")
		w.cannot(r, "cat ~/.ssh/id_rsa", "cat api/.env.local")
	})
}

func TestAWriterStaysInItsFolder(t *testing.T) {
	eachMachine(t, func(_ *testing.T, w world) {
		r := agent.Rights{Level: agent.Edit, ProtectedNames: []string{".git"}, Protected: []string{filepath.Join(w.dir, "ai-tools.json")}}
		w.can(r, "echo x >a.txt && mkdir sub && echo x >sub/b && cat sub/b && mv sub/b c && rm -r sub")
		w.cannot(r, "echo x >>~/.bashrc", "touch ../new", "ln -s ~/notes.txt link && echo x >link", "mv ~/notes.txt .", "cat ~/.ssh/id_rsa", "mkdir ~/.cache/go-build/a")
		if w.machine.Namespaces {
			w.cannot(r, "cat .env", "mv .env moved", "touch .git/hooks/pre-commit", "mv .git moved", "echo x >ai-tools.json", "rm ai-tools.json")
			r.Level = agent.Full
			w.can(r, "touch .git/index")
			w.cannot(r, "touch .git/hooks/pre-commit", "mv .git moved")
		}
		w.write(filepath.Join(w.home, ".cache/go-build/README"))
		r.RunsCommands, r.Write = true, []string{filepath.Join(w.home, "notes.txt")}
		w.can(r, "mkdir ~/.cache/go-build/a", "echo x >~/notes.txt")
		w.cannot(r, "touch ~/.cache/other")
	})
}

func TestAWorktreeOpensOnlyItselfAndItsMirror(t *testing.T) {
	eachMachine(t, func(_ *testing.T, w world) {
		r := agent.Rights{Level: agent.Full, Root: w.dir}
		for _, name := range []string{"one/sub/a", "one.changes/git/HEAD", "one.changes/manifest.json", "two/a"} {
			w.write(filepath.Join(w.state, "worktrees", name))
		}
		w.dir = filepath.Join(w.state, "worktrees/one/sub")
		w.can(r, "echo x >a && echo x >../b && cat ../b", "echo x >../../one.changes/git/HEAD", "cat ~/project/a.txt")
		w.cannot(r,
			"echo x >../../one.changes/manifest.json", "touch ../../one.changes/new", "cat ../../two/a", "cat ../../../state.db",
			"touch ~/project/new", "touch ~/project/.git/hooks/pre-commit", "cat ~/project/.env",
		)
	})
}

func TestWithoutTheNetworkNoSocketLeadsOut(t *testing.T) {
	eachMachine(t, func(t *testing.T, w world) {
		listen := func(network, address string) string {
			listener, err := net.Listen(network, address)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = listener.Close() })
			return listener.Addr().String()
		}
		listenForPackets := func(network, address string) net.PacketConn {
			conn, err := net.ListenPacket(network, address)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = conn.Close() })
			return conn
		}
		tcp, udp := listen("tcp4", "127.0.0.1:0"), listenForPackets("udp4", "127.0.0.1:0")
		outside := "$TRY unix " + listen("unix", filepath.Join(w.home, "outside"))
		inside := "$TRY unix " + listen("unix", filepath.Join(w.dir, "inside"))
		abstract := "$TRY unix " + listen("unix", "@"+w.home)
		pair := "$TRY pair " + listenForPackets("unixgram", filepath.Join(w.dir, "packets")).LocalAddr().String()

		r := agent.Rights{Level: agent.Edit, Offline: true}
		w.cannot(r, "$TRY tcp4 "+tcp, "$TRY multipath-tcp4 "+tcp, outside, inside, abstract, pair)
		w.run(r, "$TRY udp4 "+udp.LocalAddr().String())

		r.Offline = false
		w.can(r, "$TRY tcp4 "+tcp, "$TRY multipath-tcp4 "+tcp, inside, pair)
		if w.machine.Landlock >= landlockSockets {
			w.cannot(r, outside, abstract)
		}
		r.Write = []string{filepath.Join(w.home, "outside")}
		w.can(r, outside)
		if _, err := udp.WriteTo([]byte("last"), udp.LocalAddr()); err != nil {
			t.Fatal(err)
		}
		first := make([]byte, 8)
		if n, _, _ := udp.ReadFrom(first); string(first[:n]) != "last" {
			t.Error("a datagram got out")
		}
	})
}

func TestTheSeatbeltProfileTakesPathsAsParameters(t *testing.T) {
	w := newWorld(t, Machine{})
	w.dir = filepath.Join(w.home, `a") (allow default) ("`)
	w.write(filepath.Join(w.dir, ".env"))
	policy := PolicyOf(agent.Rights{Level: agent.Edit, Offline: true}, Place{Dir: w.dir, Env: []string{"HOME=" + w.home}, StateDir: w.state})

	args := seatbeltProfile(policy, w.home)

	profile := args[len(args)-1]
	for i := 1; i < len(args)-2; i += 2 {
		name, path, _ := strings.Cut(args[i], "=")
		profile = strings.ReplaceAll(profile, fmt.Sprintf("(param %q)", name), "<"+path+">")
	}
	opened := strings.Index(profile, "(allow file-read-data file-write* (subpath <"+w.dir+">))")
	closed := strings.Index(profile, "(deny file-read-data file-write* (subpath <"+w.dir+"/.env>))")
	if opened < 0 || closed < opened || !strings.Contains(profile, "(deny network*)") || strings.Contains(args[len(args)-1], w.home) {
		t.Errorf("the profile is:\n%s", profile)
	}
}

// Root takes other ways than an ordinary user does, so as root the tests run a second time as nobody.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run as one")
	}
	const nobody = 65534
	// The build's own folder is closed to other users.
	dir := newWorld(t, Machine{}).home
	program, err := os.ReadFile(self)
	cmd := exec.Command(filepath.Join(dir, "tests"), "-test.run=^TestA(Reader|Writer|Worktree)|^TestWithout")
	cmd.Dir, cmd.Env = dir, []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if err := errors.Join(err, os.Chmod(filepath.Dir(dir), 0o755), os.WriteFile(cmd.Path, program, 0o755)); err != nil {
		t.Fatal(err)
	}
	output, err := cmd.CombinedOutput()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EPERM) {
		t.Skip("this root cannot become another user")
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
