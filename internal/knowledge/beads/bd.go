package beads

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

const (
	timeLimit = 30 * time.Second
	maxStderr = 16 << 10
)

// run returns what bd printed on stdout. Silence is a failure too, since bd reports some only
// on stderr and exits 0.
func (r *Repo) run(ctx context.Context, args ...string) ([]byte, error) {
	if _, err := os.Stat(r.dir); err != nil {
		return nil, fmt.Errorf("%w; correct the source's path", err)
	}
	program, err := discover.Find([]string{"bd"}, r.dir, r.env)
	if err != nil {
		return nil, err
	}
	// A daemon would be ended with the command that started it, and these two variables would
	// send bd to another repository than the configured one.
	env := slices.DeleteFunc(slices.Clone(program.Environ(r.env)), func(v string) bool {
		return strings.HasPrefix(v, "BEADS_DIR=") || strings.HasPrefix(v, "BEADS_DB=")
	})
	env = append(env, "BEADS_AUTO_START_DAEMON=false", "BD_NO_DAEMON=true")

	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("no answer in %s", timeLimit))
	defer cancel()
	stdout, stderr := proc.NewHead(proc.MaxOutput), proc.NewHead(maxStderr)
	code, err := r.runner.Run(ctx, proc.Command{
		Path: program.Path, Args: slices.Concat(program.Args, args), Dir: r.dir, Env: env, Stdout: stdout, Stderr: stderr,
	})
	switch {
	case err != nil:
	case stdout.Truncated():
		err = fmt.Errorf("printed more than %d MiB", proc.MaxOutput>>20)
	case code != 0 || len(stdout.Bytes()) == 0:
		err = failure(cmp.Or(stderr.String(), stdout.String(), fmt.Sprintf("exit status %d", code)))
	}
	if err != nil {
		return nil, fmt.Errorf("bd %s: %w", args[0], err)
	}
	return stdout.Bytes(), nil
}

func failure(output string) error {
	message, _, _ := strings.Cut(termtext.Clean(output), "Usage:")
	message = cut.Marked(words.OneLine(message), 400)
	switch {
	case strings.Contains(message, "no issue found"), strings.Contains(message, "no issues found"), strings.Contains(message, "ambiguous ID"):
		return fmt.Errorf("%w (%s)", source.ErrNotFound, message)
	case strings.Contains(message, "unknown flag"):
		return fmt.Errorf("%w by this version of bd (%s)", source.ErrUnsupported, message)
	}
	return errors.New(message)
}

// issues runs a command that prints issues: as an array, as one object, or as either of those in
// an envelope, depending on the command and on bd's version.
func (r *Repo) issues(ctx context.Context, args ...string) ([]issue, error) {
	out, err := r.run(ctx, slices.Insert(args, 1, "--json")...)
	if err != nil {
		return nil, err
	}
	var envelope struct {
		Data json.RawMessage `json:"data"`
	}
	if json.Unmarshal(out, &envelope) == nil && envelope.Data != nil {
		out = envelope.Data
	}
	var one issue
	if json.Unmarshal(out, &one) == nil && one.ID != "" {
		return []issue{one}, nil
	}
	var many []issue
	if err := json.Unmarshal(out, &many); err != nil {
		return nil, fmt.Errorf("bd %s printed no issues but %q", args[0], cut.Marked(string(out), 200))
	}
	return many, nil
}

// repoDir accepts the .beads folder for the repository that holds it.
func repoDir(path string) string {
	if filepath.Base(path) == ".beads" {
		return filepath.Dir(path)
	}
	return path
}
