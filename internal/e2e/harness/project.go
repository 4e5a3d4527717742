// Package harness runs the built product as its users do, for tests and
// benchmarks: in a scratch project, with a scratch home folder, an explicit
// PATH and an otherwise empty environment, so that no test can reach the
// developer's own agents or credentials.
package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait. It is long, since only a failing test uses it up.
const Patience = 3 * time.Minute

// systemPrograms are all that a project's PATH offers of the machine's own programs.
const systemPrograms = "sh bash env git cat cp mv rm ls mkdir touch chmod echo printf sleep true false " +
	"grep sed head tail wc sort tr find dirname basename readlink uname id ps pgrep which"

const trustVariable = "AGENT_FACTORY_TRUST"

// Project is a scratch world for the product. All its paths are absolute and free of symlinks.
type Project struct {
	Root  string // the project folder, and the working directory
	Home  string
	Bin   string // the whole of PATH
	State string // the product's own state folder
	Cache string // XDG_CACHE_HOME

	// Env is the complete environment of whatever starts next. Change it freely.
	Env map[string]string
	// Program is the command line that starts the product; the built binary if empty.
	Program []string

	t testing.TB
}

// New makes an empty project that lasts until the test ends.
func New(t testing.TB) *Project {
	t.Helper()
	// t.TempDir would put the test's name into paths, where assertions on output could match it.
	scratch, err := os.MkdirTemp("", "af")
	check(t, err)
	t.Cleanup(func() {
		Eventually(t, "the scratch folder can be removed", func() bool { return os.RemoveAll(scratch) == nil })
	})
	base, err := filepath.EvalSymlinks(scratch)
	check(t, err)
	folder := func(name string) string {
		path := filepath.Join(base, name)
		check(t, os.MkdirAll(path, 0o700))
		return path
	}

	p := &Project{t: t, Root: folder("project"), Home: folder("home"), Bin: folder("bin"), Cache: folder("home/.cache")}
	p.Env = map[string]string{
		"HOME":                p.Home,
		"PATH":                p.Bin,
		"TMPDIR":              folder("tmp"),
		"XDG_CACHE_HOME":      p.Cache,
		"XDG_CONFIG_HOME":     folder("home/.config"),
		"XDG_DATA_HOME":       folder("home/.local/share"),
		"XDG_STATE_HOME":      folder("home/.local/state"),
		"LANG":                "C.UTF-8",
		"GIT_CONFIG_NOSYSTEM": "1",
		trustVariable:         "1",
	}
	p.State = filepath.Join(p.Env["XDG_STATE_HOME"], "agent-factory-mcp")
	if race() {
		p.Env["GORACE"] = "atexit_sleep_ms=0"
	}
	for name := range strings.FieldsSeq(systemPrograms) {
		if path, err := exec.LookPath(name); err == nil {
			p.Link(path)
		}
	}
	return p
}

// Parallel is New for a test that runs beside the others.
func Parallel(t *testing.T) *Project {
	t.Helper()
	t.Parallel()
	return New(t)
}

// Distrust makes the project someone else's: from now on its files need approval, as they do for
// users. Until then each process approves them as they are when it starts.
func (p *Project) Distrust() { delete(p.Env, trustVariable) }

// Approve records an approval of the project's files as they are now. Unlike the one at launch, it
// holds for a running server, and for one under an agent.
func (p *Project) Approve() {
	p.t.Helper()
	p.Run("trust", "--yes").OK(p.t)
}

// Link puts the program at path on the project's PATH.
func (p *Project) Link(path string) {
	p.t.Helper()
	check(p.t, os.Symlink(path, filepath.Join(p.Bin, filepath.Base(path))))
}

// Environ returns Env as NAME=value strings.
func (p *Project) Environ() []string {
	env := []string{}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		env = append(env, name+"="+p.Env[name])
	}
	return env
}

// Path resolves a name against Root; an absolute one stays as it is.
func (p *Project) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.Root, name)
}

// WriteFile writes a file, and any folders above it, and returns its path.
func (p *Project) WriteFile(name, content string) string {
	p.t.Helper()
	path := p.Path(name)
	check(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(p.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Script writes a shell script, and returns its path.
func (p *Project) Script(name, body string) string {
	p.t.Helper()
	path := p.WriteFile(name, "#!/bin/sh\n"+body+"\n")
	check(p.t, os.Chmod(path, 0o755))
	return path
}

// Config writes ai-tools.json.
func (p *Project) Config(content string) {
	p.t.Helper()
	p.WriteFile("ai-tools.json", content)
}

// ReadFile returns the content of a file that must exist.
func (p *Project) ReadFile(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(p.Path(name))
	check(p.t, err)
	return string(data)
}

// Exists reports whether there is a file or folder of that name.
func (p *Project) Exists(name string) bool {
	_, err := os.Lstat(p.Path(name))
	return err == nil
}

// Git runs a git command in Root that must succeed, and returns its output.
func (p *Project) Git(args ...string) string {
	p.t.Helper()
	out := p.Exec("", "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	return out.OK(p.t).Stdout
}

// Output is what a finished command left.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// OK fails the test unless the command exited 0.
func (o Output) OK(t testing.TB) Output {
	t.Helper()
	if o.Code != 0 {
		t.Fatalf("exit code %d\nstdout: %s\nstderr: %s", o.Code, o.Stdout, o.Stderr)
	}
	return o
}

// Decode reads stdout as JSON into v.
func (o Output) Decode(t testing.TB, v any) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.Stdout), v); err != nil {
		t.Fatalf("%v\nstdout: %s\nstderr: %s", err, o.Stdout, o.Stderr)
	}
}

// Run runs one of the product's commands to its end.
func (p *Project) Run(args ...string) Output {
	p.t.Helper()
	return p.RunInput("", args...)
}

// RunInput is Run with text piped to stdin.
func (p *Project) RunInput(stdin string, args ...string) Output {
	p.t.Helper()
	argv := p.productArgv(args)
	out := p.Exec(stdin, argv[0], argv[1:]...)
	failOnCrash(p.t, out.Stderr)
	return out
}

// Exec runs any program to its end. A bare name is looked for in Bin.
func (p *Project) Exec(stdin, program string, args ...string) Output {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := p.Command(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	var exit *exec.ExitError
	if err := cmd.Run(); ctx.Err() != nil || (err != nil && !errors.As(err, &exit)) {
		p.t.Fatalf("%s: %v\nstdout: %s\nstderr: %s", cmd, errors.Join(err, ctx.Err()), &stdout, &stderr)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Command prepares any program to run in the project. A bare name is looked for in Bin.
func (p *Project) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if filepath.Base(program) == program {
		program = filepath.Join(p.Bin, executable(program))
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = p.Root, p.Environ(), 30*time.Second
	return cmd
}

func (p *Project) productArgv(args []string) []string {
	p.t.Helper()
	if len(p.Program) > 0 {
		return slices.Concat(p.Program, args)
	}
	return append([]string{Binary(p.t)}, args...)
}

// Eventually waits until the condition, which what describes, holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s in vain until %s", Patience, what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failOnCrash(t testing.TB, stderr string) {
	t.Helper()
	for _, sign := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: ", " [running]:"} {
		if strings.Contains("\n"+stderr, sign) {
			t.Errorf("the product raced or panicked:\n%s", stderr)
			return
		}
	}
}
