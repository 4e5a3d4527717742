//go:build bench && linux

package bench_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

const (
	launchSamples = 21
	idleTime      = 500 * time.Millisecond
	fixedToolsCap = 5000 // bytes
)

// launcher starts one server again and again.
type launcher struct {
	project      *harness.Project
	args         []string
	leastTools   int
	time, memory samples
	// ownMemory is the part of memory that is not the mapped binary.
	ownMemory samples
}

// listTools speaks raw lines, so that no client's decoding is timed with the server.
func listTools(p *harness.Project, args ...string) (*harness.Process, string) {
	s := p.Start(args...)
	reply := func() string {
		for {
			if line := s.ReadLine(); strings.Contains(line, `"result":`) || strings.Contains(line, `"error":`) {
				return line
			}
		}
	}
	s.Send(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	reply()
	s.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	s.Send(`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
	return s, reply()
}

func decodeTools(t *testing.T, line string) []json.RawMessage {
	t.Helper()
	var reply struct {
		Result struct{ Tools []json.RawMessage }
	}
	if err := json.Unmarshal([]byte(line), &reply); err != nil {
		t.Fatal(err)
	}
	return reply.Result.Tools
}

func (l *launcher) sample(t *testing.T) {
	t.Helper()
	var s *harness.Process
	var line string
	l.time.time(func() { s, line = listTools(l.project, l.args...) })
	if n := len(decodeTools(t, line)); n < l.leastTools {
		t.Fatalf("%d tools are listed, want at least %d", n, l.leastTools)
	}
	time.Sleep(idleTime)
	if len(harness.Children(t, s.PID)) > 0 {
		t.Fatalf("the server started a process, so it is not idle:\n%s", s.Stderr())
	}
	l.memory = append(l.memory, megabytes(t, s.PID))
	l.ownMemory = append(l.ownMemory, float64(harness.OwnMemory(t, s.PID))/1e6)
	s.Stop()
}

func sampleInTurn(t *testing.T, launchers ...*launcher) {
	t.Helper()
	for range launchSamples {
		for _, l := range launchers {
			l.sample(t)
		}
	}
}

// realProject has the real CLIs, with the help of those named already cached.
func realProject(t *testing.T, clis ...string) *harness.Project {
	t.Helper()
	p := newProject(t)
	p.Real(mockmodel.Start(t))
	for _, cli := range clis {
		p.Run("inspect", cli).OK(t) // one at a time, so that none runs out of time on a busy machine
	}
	return p
}

const fixedTools = 6

func measureLaunch(t *testing.T, r *report) {
	clis := []string{"claude", "gemini", "qwen"}
	ours := &launcher{project: realProject(t, clis...), args: clis, leastTools: fixedTools + len(clis)}
	baseline := &launcher{project: baselineProject(t), leastTools: 1}
	bare := &launcher{project: harness.New(t), leastTools: 1}
	bare.project.Program = []string{filepath.Join(t.TempDir(), "bare")}
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", bare.project.Program[0], "./testdata/bare")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	sampleInTurn(t, ours, baseline, bare)
	r.compare(comparison{"Launch to `tools/list`, help cached", "ms", ours.time.median(), bare.time.median(), "a bare go-sdk server", 1.5})
	r.compare(comparison{"Launch to `tools/list`, help cached", "ms", ours.time.median(), baseline.time.median(), baselineName, 1.0 / 10})
	r.compare(comparison{"Idle memory of the server", "MB", ours.memory.median(), baseline.memory.median(), baselineName, 1.0 / 4})
	r.compare(comparison{"Of that, not shared with other processes", "MB", ours.ownMemory.median(), baseline.ownMemory.median(), baselineName, 1.0 / 4})
}

func measurePersonas(t *testing.T, r *report) {
	withPersonas := func(n int) *launcher {
		entries := make([]string, n)
		for i := range entries {
			entries[i] = fmt.Sprintf(`{"command": "claude", "alias": "persona-%[1]d", "description": "Reviews part %[1]d of the code.", "systemPrompt": %[2]q}`,
				i, strings.Repeat(fmt.Sprintf("You review part %d and say what you find. ", i), 24))
		}
		p := realProject(t, "claude")
		p.Config(`{"tools": [` + strings.Join(entries, ",\n") + `]}`)
		return &launcher{project: p, leastTools: fixedTools + n}
	}
	many, few := withPersonas(500), withPersonas(50)
	sampleInTurn(t, many, few)
	r.compare(comparison{"Launch with 500 personas of 1 KB", "ms", many.time.median(), few.time.median(), "ours with 50", 10})
	r.compare(comparison{"Memory with 500 personas", "MB", many.memory.median(), few.memory.median(), "ours with 50", 5})
}

func measureFixedTools(t *testing.T, r *report) {
	p := newProject(t)
	p.Config(`{"tools": []}`)
	_, line := listTools(p)
	tools := decodeTools(t, line)
	if len(tools) != fixedTools {
		t.Fatalf("%d tools are listed, want %d", len(tools), fixedTools)
	}
	var size int
	for _, tool := range tools {
		size += len(tool)
	}
	r.note("The fixed tools in `tools/list`", "%d bytes (target under %d: %s)", size, fixedToolsCap, verdict(size < fixedToolsCap))
}
