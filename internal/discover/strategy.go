package discover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

// probeHelp tries --help, then -h, then `help SUB`, and goes on only while it
// has no real page: to a program that knows --help, -h may mean "halt".
func (pr *Prober) probeHelp(ctx context.Context, p Program, env, sub []string) (*page, error) {
	long, err := pr.run(ctx, p, env, slices.Concat(sub, []string{"--help"}))
	if err != nil {
		return nil, err
	}
	first := long.page()
	manual := first.matches(signs().manual)
	pointsOn := len(sub) > 0 && first.refersTo(signs().pointsToHelpCommand)
	succeeded := long.exitCode == 0 && !first.blank()
	// Slim systems replace man with a notice, which exits with 0.
	notice := len(sub) > 0 && first.matches(signs().mentionsManuals)
	answered := first.isHelp() || (succeeded && !notice)
	if answered && !manual && !pointsOn && (succeeded || !first.refersTo(signs().pointsToShort)) {
		return first, nil
	}

	if !pointsOn || !answered {
		if short, err := pr.run(ctx, p, env, slices.Concat(sub, []string{"-h"})); err == nil {
			second := short.page()
			if second.isHelp() && (!answered || second.entries() > 0) && !second.refersTo(signs().pointsToHelpCommand) {
				return second, nil
			}
		}
	}
	if len(sub) > 0 && !manual && pr.offersHelpCommand(ctx, p, env) {
		if out, err := pr.run(ctx, p, env, slices.Concat([]string{"help"}, sub)); err == nil && out.page().isHelp() {
			return out.page(), nil
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case answered || succeeded:
		return first, nil
	default:
		return nil, long.failure("help page")
	}
}

func (pr *Prober) offersHelpCommand(ctx context.Context, p Program, env []string) bool {
	top, err := pr.helpPage(ctx, p, env, nil)
	return err == nil && top.matches(signs().offersHelpCommand)
}

// probeVersion tries --version, then a version subcommand if the help lists one.
func (pr *Prober) probeVersion(ctx context.Context, p Program, env []string) (*page, error) {
	out, err := pr.run(ctx, p, env, []string{"--version"})
	if err == nil && out.exitCode != 0 && pr.listsSubcommand(ctx, p, env, "version") {
		out, err = pr.run(ctx, p, env, []string{"version"})
	}
	if err != nil {
		return nil, err
	}
	text := termtext.Clean(out.stdout + "\n" + out.stderr)
	line := newPage(cmp.Or(signs().version.FindString(text), text)).firstLine()
	if out.exitCode != 0 || line == "" {
		return nil, out.failure("version")
	}
	return newPage(strings.TrimSpace(line)), nil
}

func (pr *Prober) listsSubcommand(ctx context.Context, p Program, env []string, name string) bool {
	help, err := pr.Help(ctx, p, env)
	return err == nil && slices.ContainsFunc(help.Subcommands, func(s helpparse.Subcommand) bool { return s.Name == name })
}

// page picks the stream that holds the help; the other may hold warnings.
func (o output) page() *page {
	stdout, stderr := newPage(o.stdout), newPage(o.stderr)
	switch {
	case stdout.blank():
		return stderr
	case !stderr.isHelp():
		return stdout
	case stdout.entries() > 0 && !stdout.matches(signs().usage):
		return newPage(o.stderr + "\n" + o.stdout) // one page, split between the two
	case stdout.isHelp() && stdout.entries() >= stderr.entries():
		return stdout
	default:
		return stderr
	}
}

func (o output) failure(wanted string) error {
	said := cmp.Or(newPage(o.stderr).firstLine(), newPage(o.stdout).firstLine(), "no output")
	return fmt.Errorf("%s gave no %s (exit code %d): %s", o.command, wanted, o.exitCode, said)
}
