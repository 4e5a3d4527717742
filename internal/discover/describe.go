package discover

import (
	"context"
	"errors"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
)

const (
	// maxPointers bounds the further help requests for one description.
	maxPointers = 6
	// maxRemark is how much is kept of what a further page says about a flag. A manual says a lot.
	maxRemark = 200
)

// Describe returns all that the program says about itself or its subcommand: its help page, the
// pages that this points to, and its manual page. A further page that cannot be had is left out. It
// fails if there is neither a help page nor a manual.
func (pr *Prober) Describe(ctx context.Context, p Program, env []string, sub ...string) (*helpparse.Help, error) {
	if err := checkSubcommand(sub); err != nil {
		return nil, err
	}
	first, failure := pr.helpPage(ctx, p, env, sub)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if failure != nil {
		first = newPage("")
	}
	whole, err := pr.ask(ctx, descriptionQuestion(p, sub, first), func(ctx context.Context) (*page, error) {
		help, partial := pr.readFurther(ctx, p, env, sub, first)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case failure != nil && len(help.Flags) == 0:
			return nil, failure
		}
		whole := parsedPage("", &help)
		whole.partial = partial
		return whole, nil
	})
	if err != nil {
		return nil, err
	}
	return whole.help(), nil
}

// CachedDescription is to [Prober.Describe] what [Prober.Cached] is to [Prober.Help].
func (pr *Prober) CachedDescription(p Program, sub ...string) (*helpparse.Help, bool) {
	first, ok := pr.cached(newQuestion(p, "help", sub))
	if !ok {
		return nil, false
	}
	whole, ok := pr.cached(descriptionQuestion(p, sub, first))
	if !ok {
		return nil, false
	}
	return whole.help(), true
}

// descriptionQuestion asks for what follows from the page first. The answer has no raw text to parse
// anew, so it lasts only as long as this parser.
func descriptionQuestion(p Program, sub []string, first *page) question {
	q := newQuestion(p, "description", sub)
	q.fingerprint = digest(q.fingerprint, ownStamp(), first.raw)
	return q
}

// readFurther extends the first page with what its prose names, with the pages that it leads to, and
// then with the manual. partial reports that one of them ran out of time, as on a busy machine.
func (pr *Prober) readFurther(ctx context.Context, p Program, env, sub []string, first *page) (help helpparse.Help, partial bool) {
	help = first.help().Extend("help text", first.raw)
	var asked []string
	for queue := first.pointers(p, sub); len(queue) > 0 && len(asked) < maxPointers && !partial; queue = queue[1:] {
		next := queue[0]
		if slices.Contains(asked, next.String()) {
			continue
		}
		asked = append(asked, next.String())
		out, err := pr.run(ctx, next.program, env, next.args)
		if err != nil {
			partial = errors.Is(err, errSlow)
			continue
		}
		if page := out.page(); page.raw != first.raw && page.isHelp() {
			help = help.Extend(next.String(), page.raw)
			queue = append(queue, page.pointers(p, sub)...)
		}
	}
	command, text, err := pr.manual(ctx, p, env, sub, *first.help())
	if text != "" {
		help = help.Extend(command, text)
	}

	for i, flag := range help.Flags {
		if flag.Source != "" {
			help.Flags[i].Description = cut.Head(flag.Description, maxRemark)
		}
	}
	return help, partial || errors.Is(err, errSlow)
}
