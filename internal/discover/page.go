package discover

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

// page is text that a program printed, parsed when first needed.
type page struct {
	raw  string
	help func() *helpparse.Help
	// partial marks a page that another attempt may complete, and that is not kept on disk.
	partial bool
}

func newPage(raw string) *page {
	return &page{raw: raw, help: sync.OnceValue(func() *helpparse.Help {
		help := helpparse.Parse(raw)
		return &help
	})}
}

func parsedPage(raw string, help *helpparse.Help) *page {
	return &page{raw: raw, help: func() *helpparse.Help { return help }}
}

type pageSigns struct {
	usage, manual, mentionsManuals, version               *regexp.Regexp
	pointsToShort, pointsToHelpCommand, offersHelpCommand *regexp.Regexp
}

var signs = sync.OnceValue(func() pageSigns {
	return pageSigns{
		usage:               regexp.MustCompile(`(?im)^\W*usage(:| of |\s*$)`),
		manual:              regexp.MustCompile(`(?ms)^NAME\s*$.*^SYNOPSIS\s*$`),
		mentionsManuals:     regexp.MustCompile(`(?i)\bman(uals?|pages?)?\b`),
		pointsToShort:       regexp.MustCompile(`(?i)\b(try|use|run|see|type)\b.*[\s'"\x60]-h\b`),
		pointsToHelpCommand: regexp.MustCompile(`(?i)\b(try|use|run|see|type)\b.*\shelp \w`),
		offersHelpCommand:   regexp.MustCompile(`\shelp ([<\[{](?i:(sub)?command|cmd)|(SUB)?COMMAND)`),
		version:             regexp.MustCompile(`(?m)^.*\d+\.\d+.*$`),
	}
})

func (p *page) matches(sign *regexp.Regexp) bool { return sign.MatchString(termtext.Clean(p.raw)) }

func (p *page) blank() bool { return strings.TrimSpace(termtext.Clean(p.raw)) == "" }

// entries counts what the page documents.
func (p *page) entries() int { return len(p.help().Flags) + len(p.help().Subcommands) }

// isHelp tells a help page from an error, which may mention a flag or two.
func (p *page) isHelp() bool {
	explained := func(f helpparse.Flag) bool {
		return f.Description != "" && !slices.Contains(f.Names, "--help") && !slices.Contains(f.Names, "-h")
	}
	return p.entries() > 2 || p.matches(signs().usage) || slices.ContainsFunc(p.help().Flags, explained)
}

// refersTo reports whether the page is only a few lines that send the reader elsewhere.
func (p *page) refersTo(sign *regexp.Regexp) bool {
	return strings.Count(strings.TrimSpace(p.raw), "\n") < 4 && p.matches(sign)
}

// firstLine quotes the page in a message.
func (p *page) firstLine() string {
	line, _, _ := strings.Cut(strings.TrimSpace(termtext.Clean(p.raw)), "\n")
	return cut.Head(line, 200)
}
