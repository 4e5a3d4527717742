//go:build wine

// Package wine_test runs the Windows build under Wine. That shows that its Windows code starts and
// does its job, and not that Windows itself would behave alike.
package wine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func buildForWindows(t *testing.T, pkg, path string) {
	t.Helper()
	build := exec.Command("go", "build", "-trimpath", "-o", path, pkg)
	build.Dir, build.Env = harness.ModuleRoot(t), append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func onDriveZ(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

// running counts the processes that were started from a file. Their ids under Wine are not the system's.
func running(path string) (count int) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range lines {
		if line, _ := os.ReadFile(file); strings.HasPrefix(string(line), onDriveZ(path)) {
			count++
		}
	}
	return count
}

// addRandomSource adds the library from which Go's runtime takes random bytes, which Wine 8 lacks.
// It forwards that one function to an older one.
func addRandomSource(t *testing.T, p *harness.Project) {
	t.Helper()
	library := filepath.Join(p.Env["WINEPREFIX"], "drive_c", "windows", "system32", "bcryptprimitives.dll")
	if p.Exists(library) {
		return
	}
	exports := p.WriteFile(filepath.Join(p.Home, "random.def"), "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
	if output, err := exec.Command("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", library, exports).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s; install Debian's binutils-mingw-w64-x86-64", err, output)
	}
}

func TestTheWindowsBuild(t *testing.T) {
	wine, err := exec.LookPath("wine")
	if err != nil {
		t.Fatalf("%v; install Debian's wine", err)
	}
	p := harness.New(t)
	product := filepath.Join(p.Home, "agent-factory-mcp.exe")
	buildForWindows(t, "./cmd/agent-factory-mcp", product)
	fake := p.Fake(filepath.Join(p.Bin, "node_modules", "a cli", "cli.exe"), fakecli.Behaviour{StreamJSON: true, Stdout: "From Windows."})
	buildForWindows(t, "./internal/e2e/fakecli/fake", fake.Path)
	// The first is as npm writes it, and is bypassed. The second does more, so cmd.exe has to run it.
	p.WriteFile(filepath.Join(p.Bin, "claude.cmd"), "@ECHO off\r\nGOTO start\r\n:find_dp0\r\nSET dp0=%~dp0\r\nEXIT /b\r\n:start\r\n"+
		"SETLOCAL\r\nCALL :find_dp0\r\n\"%dp0%\\node_modules\\a cli\\cli.exe\"   %*\r\n")
	p.WriteFile(filepath.Join(p.Bin, "wrapped.cmd"), "@echo off\r\nset WRAPPED=yes\r\n\"%~dp0node_modules\\a cli\\cli.exe\" %*\r\n")

	p.Program = []string{wine, product}
	for name := range p.Env {
		if strings.HasPrefix(name, "XDG_") {
			delete(p.Env, name)
		}
	}
	p.Env["PATH"], p.Env["WINEPATH"], p.Env["WINEPREFIX"], p.Env["WINEDEBUG"] = "/usr/bin:/bin", onDriveZ(p.Bin), filepath.Join(p.Home, "wine"), "-all"
	p.Env["WINEDLLOVERRIDES"] = "mscoree,mshtml="
	t.Cleanup(func() { p.Exec("", "/bin/sh", "-c", "wineserver -k") })
	p.Exec("", "/bin/sh", "-c", "wineserver -p; wineboot --init >/dev/null 2>&1")
	addRandomSource(t, p)
	p.Config("\ufeff" + `{"tools": [{"alias": "reviewer", "command": "claude", "systemPrompt": "You review.\nIn two lines.", "warm": false},
		{"alias": "wrapped", "command": "wrapped", "providerType": "custom", "args": ["two words", "C:\\dir\\"]},
		{"alias": "unsafe", "command": "wrapped", "providerType": "custom", "args": ["{prompt}"]}]}`)
	s := p.Serve()

	const prompt = "First line & \"quotes\" %PATH%\nsecond line ü"
	t.Log("a call through each kind of shim")
	first := s.Ask("reviewer", prompt)
	harness.Contains(t, first.Answer, "From Windows.")
	if call := fake.Last(); !call.Contains(prompt) || !call.Contains("You review.\nIn two lines.") {
		t.Errorf("the CLI was given %+v", call)
	}
	s.Ask("wrapped", prompt)
	if call := fake.Last(); !call.Contains(prompt) || call.Env["WRAPPED"] != "yes" || strings.Join(call.Args, "|") != `two words|C:\dir\` {
		t.Errorf("the CLI was given %q and %q", call.Args, call.Stdin)
	}
	s.Call("unsafe", harness.Args{"prompt": prompt}).Fails(t, "cmd.exe would interpret")

	t.Log("a cancel, and the server's death, end a grandchild")
	fake.Set(fakecli.Behaviour{Grandchild: true, Hang: true})
	for _, end := range []func(runID string){
		func(id string) { s.Call("job", harness.Args{"action": "cancel", "runId": id}) },
		func(string) { s.Signal(os.Kill) },
	} {
		held := s.Call("wrapped", harness.Args{"prompt": "Wait.", "background": true}).OK(t)
		harness.Eventually(t, "the CLI and its child run", func() bool { return running(fake.Path) == 2 })
		end(held.RunID)
		harness.Eventually(t, "both are gone", func() bool { return running(fake.Path) == 0 })
	}

	t.Log("a registration, the history and a conversation outlast the server")
	fake.Set(fakecli.Behaviour{StreamJSON: true, Stdout: "Again."})
	s = p.Serve()
	s.Call("register_cli_tool", harness.Args{"command": "claude", "alias": "saved", "persist": true}).OK(t)
	harness.Contains(t, p.Run("ask", "saved", "Hi").OK(t).Stdout, "Again.")
	s.Call("reviewer", harness.Args{"prompt": "Go on.", "sessionId": first.SessionID}).OK(t)
	if fake.Last().Flag("--resume") == "" {
		t.Errorf("the conversation was not resumed: %q", fake.Last().Args)
	}
	harness.Contains(t, p.Run("runs").OK(t).Stdout, first.RunID, "cancelled", "failed")
}
