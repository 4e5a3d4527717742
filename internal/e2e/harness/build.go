package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Each program is built once per test process, when first needed.
var (
	moduleRoot   = sync.OnceValues(findModuleRoot)
	buildProduct = sync.OnceValues(func() (string, error) { return build("cmd/agent-factory-mcp", race()) })
	buildUnraced = sync.OnceValues(func() (string, error) { return build("cmd/agent-factory-mcp", false) })
	buildFake    = sync.OnceValues(func() (string, error) { return build("internal/e2e/fakecli/fake", false) })
)

// Binary returns the path of the product, built with -race if the test was. If
// AGENT_FACTORY_TEST_BINARY is set, that build is tested instead, which shows whether a new test
// fails on an earlier commit.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("AGENT_FACTORY_TEST_BINARY"); path != "" {
		return path
	}
	path, err := buildProduct()
	check(t, err)
	return path
}

// UnracedBinary is Binary without the race detector, for tests of memory.
func UnracedBinary(t testing.TB) string {
	t.Helper()
	if !race() {
		return Binary(t)
	}
	path, err := buildUnraced()
	check(t, err)
	return path
}

// ModuleRoot returns the top folder of the checkout.
func ModuleRoot(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	check(t, err)
	return root
}

// race reports whether the race detector is on, which multiplies the product's memory.
func race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// findModuleRoot also lists every source folder. go test notes what a test
// opens, so a cached result then lasts only until a file in them changes.
func findModuleRoot() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOMOD: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(out)))
	return root, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
}

// outputDir makes a folder beside the test binary, which go test removes with it.
func outputDir() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(filepath.Dir(self), "built")
}

func build(pkg string, raced bool) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	dir, err := outputDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, executable(filepath.Base(pkg)))
	const hideSystemCLIs = "-X github.com/agent-factory-mcp/agent-factory-mcp/internal/discover.systemFolders="
	cmd := exec.Command("go", "build", fmt.Sprintf("-race=%t", raced), "-buildvcs=false", "-ldflags=-s -w "+hideSystemCLIs, "-o", path, "./"+pkg)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// BuildCache returns this machine's Go build cache, which spares a test compiling the standard library.
func BuildCache(t testing.TB) string {
	t.Helper()
	out, err := exec.Command("go", "env", "GOCACHE").Output()
	check(t, err)
	return strings.TrimSpace(string(out))
}
