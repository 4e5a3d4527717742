package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

type trustCmd struct {
	Show   bool `xor:"mode" help:"Only show what the files would run."`
	Yes    bool `xor:"mode" help:"Approve it without asking."`
	Revoke bool `xor:"mode" help:"Withdraw every approval of this project."`
}

func (c *trustCmd) Run(app *app) error {
	if !c.Show {
		if err := needPerson(app, "give or revoke an approval"); err != nil {
			return err
		}
	}
	if c.Revoke {
		if err := trust.NewStore(app.stateDir, app.root).Revoke(); err != nil {
			return err
		}
		fmt.Fprintf(app.stdout, "Nothing in %s is approved now.\n", app.root)
		return nil
	}

	agents := app.storedApprovals()
	snapshot := agents.Snapshot()
	for _, problem := range snapshot.Problems {
		if !problem.Warning {
			fmt.Fprintln(app.stderr, forReader(app.stderr, problem.Error()))
		}
	}
	items := snapshot.Items()
	approved, awaiting := splitApprovals(snapshot.Approvals(items))
	printItems(app.stdout, "Approved already:", approved)
	printItems(app.stdout, "Awaiting approval:", awaiting)
	switch {
	case len(awaiting) == 0:
		fmt.Fprintf(app.stdout, "Nothing in %s awaits approval.\n", app.root)
		if c.Show {
			return nil
		}
		return agents.Approve(items...) // what has been narrowed may then not widen again
	case c.Show:
		return nil
	case !c.Yes && !isTerminal(app.stdin):
		return errors.New("nothing was approved, because there is no terminal to ask on; run this in one, or add --yes")
	case !c.Yes && !app.confirm("Approve it? It will run with your rights."):
		return errors.New("nothing was approved")
	}
	if err := agents.Approve(items...); err != nil {
		return err
	}
	fmt.Fprintln(app.stdout, "Approved. Servers that are running use it at once.")
	return nil
}

// storedApprovals reads the project with no more approved than is on record, whatever the flags.
func (a *app) storedApprovals() *registry.Registry {
	opts := a.registryOptions(nil)
	opts.Access, opts.StoredOnly = "", true
	return a.open(opts)
}

func splitApprovals(all []registry.Approval) (approved, awaiting []trust.Item) {
	for _, a := range all {
		if a.Approved {
			approved = append(approved, a.Item)
		} else {
			awaiting = append(awaiting, a.Item)
		}
	}
	return approved, awaiting
}

func printItems(w io.Writer, heading string, items []trust.Item) {
	if len(items) > 0 {
		fmt.Fprintf(w, "%s\n\n", heading)
	}
	for _, it := range items {
		fmt.Fprintf(w, "%s\n\n", indent(it.String()))
	}
}

// approveProject shows and approves those of the project's items that chosen accepts, for a
// command with which a person sets the project up. Under an agent it approves nothing.
func (a *app) approveProject(chosen func(trust.Item) bool) error {
	if a.underAgent() || a.noProject {
		return nil
	}
	agents := a.storedApprovals()
	snapshot := agents.Snapshot()
	items := slices.DeleteFunc(snapshot.Items(), func(it trust.Item) bool { return !chosen(it) })
	_, awaiting := splitApprovals(snapshot.Approvals(items))
	if len(awaiting) == 0 {
		return nil
	}
	if err := agents.Approve(items...); err != nil {
		return err
	}
	printItems(a.stdout, "\nApproved for this project (`agent-factory-mcp trust --revoke` takes it back):", awaiting)
	return nil
}

// approveAgent offers to approve what an agent awaits, and returns the agent as it then is.
func (a *app) approveAgent(ctx context.Context, agents *registry.Registry, asked *registry.Agent) (*registry.Agent, error) {
	if !a.canAsk() {
		return asked, nil
	}
	if err := a.offerApproval(agents, agents.Snapshot().Awaiting(asked)); err != nil {
		return nil, err
	}
	return agents.Await(ctx, asked.Name)
}

// offerApproval asks whether to approve the items, if there are any and a person is there to answer.
func (a *app) offerApproval(agents *registry.Registry, items []trust.Item) error {
	if len(items) == 0 || !a.canAsk() {
		return nil
	}
	printItems(a.stderr, "Awaiting approval:", items)
	if !a.confirm("Approve it? It will run with your rights.") {
		return errors.New("nothing was approved")
	}
	return agents.Approve(items...)
}

func (a *app) canAsk() bool { return isTerminal(a.stdin) && isTerminal(a.stderr) && !a.underAgent() }

// confirm asks a question on the terminal. Ctrl-C is a no.
func (a *app) confirm(question string) bool {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	fmt.Fprintf(a.stderr, "%s [y/N] ", question)
	line, err := interruptible(ctx, func() (string, error) { return bufio.NewReader(a.stdin).ReadString('\n') })
	return err == nil && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line)))
}

// trustCommand returns the command line that approves the files that this process reads.
func (a *app) trustCommand() string {
	words := []string{"agent-factory-mcp", "trust", "--dir", shellWord(a.root)}
	if a.Config != "" {
		words = append(words, "--config", shellWord(a.Config))
	}
	for _, dir := range a.Agents {
		words = append(words, "--agents", shellWord(dir))
	}
	if dirs := os.Getenv("TASK_AGENTS_PATH"); dirs != "" && runtime.GOOS != "windows" {
		words = slices.Insert(words, 0, "TASK_AGENTS_PATH="+shellWord(dirs))
	}
	return strings.Join(words, " ")
}

// shellWord quotes a path for the user's shell, where that is needed.
func shellWord(path string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-:/"+string(filepath.Separator), r)
	}
	switch {
	case !strings.ContainsFunc(path, special):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
