package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
)

// Fake is an installed stand-in for a CLI.
type Fake struct {
	Path string

	t testing.TB
}

// Fake installs a stand-in on PATH under a bare name, or at an absolute path.
func (p *Project) Fake(name string, b fakecli.Behaviour) *Fake {
	p.t.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(p.Bin, name)
	}
	f := &Fake{t: p.t, Path: executable(name)}
	check(p.t, os.MkdirAll(filepath.Dir(f.Path), 0o755))
	f.Set(b)
	f.Reinstall()

	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(p.t, err)
	p.t.Cleanup(func() { _ = listener.Close() })
	check(p.t, replaceFile(f.Path+fakecli.PortSuffix, fmt.Append(nil, listener.Addr().(*net.TCPAddr).Port), 0o600))
	go fakecli.ServeLog(f.Path, listener)
	return f
}

// Set changes what the fake does from its next start on.
func (f *Fake) Set(b fakecli.Behaviour) {
	f.t.Helper()
	data, err := json.Marshal(b)
	check(f.t, err)
	check(f.t, replaceFile(f.Path+fakecli.BehaviourSuffix, data, 0o600))
}

// Reinstall replaces the program's file, as an upgrade would.
func (f *Fake) Reinstall() {
	f.t.Helper()
	built, err := buildFake()
	check(f.t, err)
	program, err := os.ReadFile(built)
	check(f.t, err)
	// A process that another test forks meanwhile would hold the file open for
	// writing, and running it would fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(f.t, replaceFile(f.Path, program, 0o755))
}

func replaceFile(path string, data []byte, perm fs.FileMode) error {
	if err := os.WriteFile(path+".new", data, perm); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Release lets every held run go on, now and from now on.
func (f *Fake) Release() {
	f.t.Helper()
	check(f.t, os.WriteFile(f.Path+fakecli.ReleaseSuffix, nil, 0o600))
}

// Calls returns the runs that have begun, oldest first. Help probes are not runs.
func (f *Fake) Calls() []fakecli.Call {
	f.t.Helper()
	return f.Log(fakecli.Run)
}

// Last returns the newest run, and fails the test if there was none.
func (f *Fake) Last() fakecli.Call {
	f.t.Helper()
	calls := f.Calls()
	if len(calls) == 0 {
		f.t.Fatalf("%s never ran", filepath.Base(f.Path))
	}
	return calls[len(calls)-1]
}

// Await waits until n runs have begun, and returns the nth.
func (f *Fake) Await(n int) fakecli.Call {
	f.t.Helper()
	Eventually(f.t, fmt.Sprintf("%s has run %d times", filepath.Base(f.Path), n), func() bool { return len(f.Calls()) >= n })
	return f.Calls()[n-1]
}

// Peak returns the most runs that were under way at once. A run that was killed never ends.
func (f *Fake) Peak() int {
	f.t.Helper()
	var running, peak int
	for _, call := range f.Log(fakecli.Run, fakecli.End) {
		if call.Kind == fakecli.Run {
			running++
		} else {
			running--
		}
		peak = max(peak, running)
	}
	return peak
}

// Log returns the records of the given kinds, oldest first.
func (f *Fake) Log(kinds ...fakecli.Kind) []fakecli.Call {
	f.t.Helper()
	data, err := os.ReadFile(f.Path + fakecli.LogSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	check(f.t, err)
	var calls []fakecli.Call
	for line := range bytes.Lines(data) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // still being written
		}
		var call fakecli.Call
		check(f.t, json.Unmarshal(line, &call))
		if slices.Contains(kinds, call.Kind) {
			calls = append(calls, call)
		}
	}
	return calls
}
