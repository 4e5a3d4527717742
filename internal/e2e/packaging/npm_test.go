//go:build real

// Package packaging_test installs the product in each documented way, outside the checkout, and uses it.
package packaging_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

const selfContained = "agent-factory-mcp.tgz"

// npmProject is an empty folder in which npm has no registry.
func npmProject(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.New(t)
	p.Use("node", "npm", "npx")
	p.Env["npm_config_offline"] = "true"
	p.Env["npm_config_update_notifier"] = "false"
	return p
}

// npmInstall installs tarballs of the release, and makes their command the project's program.
func npmInstall(t *testing.T, p *harness.Project, tarballs ...string) {
	t.Helper()
	prefix := filepath.Join(p.Home, "installed")
	args := []string{"install", "--no-audit", "--ignore-scripts", "--prefix", prefix}
	for _, name := range tarballs {
		args = append(args, filepath.Join(harness.Release(t), name))
	}
	p.Exec("", "npm", args...).OK(t)
	p.Program = []string{filepath.Join(prefix, "node_modules", ".bin", "agent-factory-mcp")}
}

// doMainJob serves real CLIs, gives one a persona, and checks what its model is told. It then gets
// a checked change from another, and applies it.
func doMainJob(t *testing.T, p *harness.Project) {
	t.Helper()
	mock := mockmodel.Start(t)
	p.Real(mock)
	p.Git("init")
	p.Config(`{"tools": [{"alias": "implement", "command": "claude", "access": "full", "isolation": "worktree", "apply": true,
		"verify": {"run": [["sh", "-c", "test -s made.txt"]]}}]}`)
	s := p.Serve("qwen", "gemini", "aider")
	harness.Contains(t, strings.Join(s.ToolNames(), " "), "ask-qwen", "ask-gemini")

	s.Call("register_cli_tool", harness.Args{"command": "qwen", "alias": "reviewer", "systemPrompt": "You review Go code."}).OK(t)
	result := s.Finish(s.Ask("reviewer", "Look at this."+mockmodel.Say("Looks fine."))).OK(t)

	harness.Contains(t, result.Answer, "Looks fine.")
	harness.Contains(t, mock.Last(t, "Look at this.").System, "You review Go code.")

	change := s.Finish(s.Ask("implement", "Make it."+mockmodel.Call("Bash", harness.Args{"command": "echo made > made.txt"}))).OK(t)
	s.Call("changes", harness.Args{"action": "apply", "runId": change.RunID}).OK(t)
	harness.Contains(t, p.ReadFile("made.txt"), "made")
	if code := s.Stop(); code != 0 {
		t.Errorf("exit code %d when the client left", code)
	}
}

func TestNpxRunsTheTarball(t *testing.T) {
	p := npmProject(t)
	p.WriteFile("dist/"+selfContained, p.ReadFile(filepath.Join(harness.Release(t), selfContained)))
	p.Program = []string{"npx", "./dist/" + selfContained}

	harness.Contains(t, p.Run("--version").OK(t).Stdout, harness.ReleaseVersion)
	doMainJob(t, p)
}

func TestNpxRunsTheTarballFromAnotherFolder(t *testing.T) {
	p := npmProject(t)
	p.Program = []string{"npx", "--yes", "file:" + filepath.Join(harness.Release(t), selfContained)}
	harness.Contains(t, p.Run("--version").OK(t).Stdout, harness.ReleaseVersion)
}

func TestLauncherFindsItsPlatformPackage(t *testing.T) {
	p := npmProject(t)
	platform := strings.TrimSpace(p.Exec("", "node", "-p", `process.platform + "-" + process.arch`).OK(t).Stdout)

	npmInstall(t, p, "agent-factory-mcp-npm-launcher.tgz")
	out := p.Run("--version")
	if out.Code != 1 || out.Stdout != "" {
		t.Errorf("without the platform's package: exit code %d, stdout %q", out.Code, out.Stdout)
	}
	harness.Contains(t, out.Stderr, "@agent-factory-mcp/"+platform, "not installed")

	p = npmProject(t)
	npmInstall(t, p, "agent-factory-mcp-npm-launcher.tgz", "agent-factory-mcp-npm-"+platform+".tgz")
	harness.Contains(t, p.Run("--version").OK(t).Stdout, harness.ReleaseVersion)
}

func TestLauncherPassesExitCodes(t *testing.T) {
	p := npmProject(t)
	p.Program = []string{harness.ReleaseBinary(t)}
	direct := p.Run("--no-such-flag")
	if direct.Code < 2 {
		t.Fatalf("a usage error exits %d, which a launcher could give by accident", direct.Code)
	}
	npmInstall(t, p, selfContained)
	if got := p.Run("--no-such-flag"); got != direct {
		t.Errorf("through the launcher: %+v\nwithout it: %+v", got, direct)
	}
}

// busyServer serves one agent that never answers, and returns once it is running.
func busyServer(t *testing.T, p *harness.Project) (*harness.Server, fakecli.Call) {
	t.Helper()
	fake := p.Fake("slow", fakecli.Behaviour{Grandchild: true, Hang: true})
	started := len(fake.Calls())
	p.Config(`{"tools": [{"command": "slow", "providerType": "custom"}]}`)
	s := p.Serve()
	s.Call("ask-slow", harness.Args{"prompt": "Take your time.", "background": true}).OK(t)
	return s, fake.Await(started + 1)
}

func TestLauncherPassesSignals(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			p := npmProject(t)
			p.Program = []string{harness.ReleaseBinary(t)}
			direct, _ := busyServer(t, p)
			direct.Signal(signal)
			want := direct.Wait()
			if want < 0 {
				want = 128 + int(signal)
			}

			npmInstall(t, p, selfContained)
			s, agent := busyServer(t, p)
			below := harness.Descendants(t, s.PID)
			s.Signal(signal)
			if got := s.Wait(); got != want {
				t.Errorf("exit code %d, but %d without the launcher", got, want)
			}
			harness.AwaitGone(t, append(below, agent.PID, agent.Grandchild)...)
		})
	}
}

func TestLauncherReportsAKilledServer(t *testing.T) {
	p := npmProject(t)
	npmInstall(t, p, selfContained)
	s := p.Serve()
	server, err := os.FindProcess(harness.Children(t, s.PID)[0])
	if err == nil {
		err = server.Kill()
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, want := s.Wait(), 128+int(syscall.SIGKILL); got != want {
		t.Errorf("exit code %d, want %d", got, want)
	}
}

func TestServerEndsWithItsStdinWhenTheLauncherIsKilled(t *testing.T) {
	p := npmProject(t)
	npmInstall(t, p, selfContained)
	s, agent := busyServer(t, p)
	below := harness.Descendants(t, s.PID)
	s.Signal(os.Kill)
	s.CloseStdin()
	harness.AwaitGone(t, append(below, agent.PID, agent.Grandchild)...)
}

func TestChecksumsCoverTheRelease(t *testing.T) {
	p, release := harness.New(t), harness.Release(t)
	listed := p.ReadFile(filepath.Join(release, "checksums.txt"))
	files, err := filepath.Glob(filepath.Join(release, "agent-factory-mcp*"))
	if err != nil || len(files) != strings.Count(listed, "\n") {
		t.Fatalf("files %q (%v), checksums:\n%s", files, err, listed)
	}
	for _, path := range files {
		harness.Contains(t, listed, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(p.ReadFile(path))), filepath.Base(path)))
	}
}
