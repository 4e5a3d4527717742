package e2e_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

var update = flag.Bool("update", false, "rewrite the snapshots in testdata")

type args = harness.Args

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; write it with -update", err)
	}
	harness.Equal(t, name+" is public API; if the change is meant, run with -update", got, string(want))
}
