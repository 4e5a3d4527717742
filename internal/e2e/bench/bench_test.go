//go:build bench && linux

// Package bench_test measures the release binary beside its baselines, taking
// their samples in turn, and prints the tables of docs/performance.md. A missed
// target is reported, not failed; only a wrong answer fails the run.
package bench_test

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

var rows = flag.String("rows", "", "the measurements to take, separated by commas (default: all)")

func TestBench(t *testing.T) {
	type measurement struct {
		name string
		take func(*testing.T, *report)
	}
	var all []measurement
	for _, cli := range warmCLIs() {
		all = append(all, measurement{cli.name, cli.measure})
	}
	all = append(all,
		measurement{"launch", measureLaunch}, measurement{"call", measureCall}, measurement{"sandbox", measureSandbox}, measurement{"changes", measureChanges}, measurement{"pages", measurePages},
		measurement{"personas", measurePersonas}, measurement{"tools", measureFixedTools})

	var names []string
	for _, m := range all {
		names = append(names, m.name)
	}
	chosen := names
	if *rows != "" {
		chosen = strings.Split(*rows, ",")
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			t.Fatalf("no row %q; there are %s", name, strings.Join(names, ", "))
		}
	}

	var r report
	for _, m := range all {
		if slices.Contains(chosen, m.name) {
			t.Run(m.name, func(t *testing.T) { m.take(t, &r) })
		}
	}
	r.print()
}

// newProject is a project that runs the release binary.
func newProject(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.New(t)
	p.Program = []string{harness.ReleaseBinary(t)}
	return p
}

// baselineProject is a project that runs the server we compare ours with.
func baselineProject(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.New(t)
	p.Program = []string{harness.Tool(t, "node"), harness.Tool(t, "claude-code-mcp")}
	return p
}

const baselineName = "claude-code-mcp"

// samples are measurements in one unit.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// time adds how long f takes, in milliseconds.
func (s *samples) time(f func()) {
	start := time.Now()
	f()
	*s = append(*s, float64(time.Since(start))/float64(time.Millisecond))
}

func megabytes(t *testing.T, pids ...int) float64 {
	t.Helper()
	var total int
	for _, pid := range pids {
		total += harness.RSS(t, pid)
	}
	return float64(total) / 1e6
}

// comparison is a row of the main table.
type comparison struct {
	measure, unit  string
	ours, baseline float64
	baselineName   string
	limit          float64 // the most that ours may be, as a multiple of the baseline
}

// times words a ratio of ours to the baseline.
func times(ratio float64) string {
	switch {
	case ratio <= 0:
		return "too small to measure"
	case ratio < 1:
		return fmt.Sprintf("%.1fx less", 1/ratio)
	default:
		return fmt.Sprintf("%.1fx", ratio)
	}
}

type report struct {
	comparisons []comparison
	figures     [][2]string
}

func (r *report) compare(c comparison) { r.comparisons = append(r.comparisons, c) }

func (r *report) note(measure, format string, args ...any) {
	r.figures = append(r.figures, [2]string{measure, fmt.Sprintf(format, args...)})
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func (r *report) print() {
	fmt.Printf("\nMedians on %s/%s, %d cores, %s.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	if len(r.comparisons) > 0 {
		fmt.Println("\n| Measure | Ours | Baseline | Ratio | Target |\n|---|---|---|---|---|")
	}
	for _, c := range r.comparisons {
		fmt.Printf("| %s | %.1f %s | %.1f %s (%s) | %s | %s: %s |\n", c.measure, c.ours, c.unit, c.baseline, c.unit, c.baselineName,
			times(c.ours/c.baseline), times(c.limit), verdict(c.ours <= c.baseline*c.limit))
	}
	if len(r.figures) > 0 {
		fmt.Println("\n| Measure | Ours |\n|---|---|")
	}
	for _, f := range r.figures {
		fmt.Printf("| %s | %s |\n", f[0], f[1])
	}
	fmt.Println()
}
