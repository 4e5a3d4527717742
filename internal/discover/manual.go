package discover

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

var pageName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.+-]*$`) })

// manual returns the installed manual page of the program or its subcommand, and the command that
// shows it. The text is empty if there is none. known is what the program's own help has said.
func (pr *Prober) manual(ctx context.Context, p Program, env, sub []string, known helpparse.Help) (command, text string, err error) {
	words := slices.Concat([]string{p.baseName()}, p.Args, sub)
	name := strings.Join(words, "-")
	if !pageName().MatchString(name) {
		return "", "", nil
	}
	man, err := Find([]string{"man"}, p.dir, env)
	if err != nil {
		return "", "", err
	}
	// The other sections describe functions and files, some under a program's name.
	out, err := pr.run(ctx, man, append(slices.Clip(p.Environ(env)), "MANSECT=1:8:6"), []string{name})
	if err != nil || out.exitCode != 0 {
		return "", "", err
	}
	shown := termtext.Clean(out.stdout)
	namesSubcommand := len(words) > 1 && strings.Contains(shown, strings.Join(words, " "))
	if !namesSubcommand && !p.isSubjectOf(shown, known) {
		return "", "", nil
	}
	return "man " + name, out.stdout, nil
}

// isSubjectOf tells the program's manual from that of another program with its name: the manual has
// to mention at least half of the known flags. If none is known, only a command that was found by
// its bare name is taken to be the installed one.
func (p Program) isSubjectOf(manual string, known helpparse.Help) bool {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(manual, func(r rune) bool { return strings.ContainsRune(" \t\n,=[]<>|()", r) }) {
		words[word] = true
	}
	flags, mentioned := 0, 0
	for _, flag := range known.Flags {
		if slices.Contains(flag.Names, "--help") || slices.Contains(flag.Names, "--version") {
			continue
		}
		flags++
		// Any two programs share some letters, so the longest name counts.
		if words[slices.MaxFunc(flag.Names, func(a, b string) int { return len(a) - len(b) })] {
			mentioned++
		}
	}
	if flags == 0 {
		return p.word == filepath.Base(p.word)
	}
	return 2*mentioned >= flags
}

// baseName is what the program's own pages call it.
func (p Program) baseName() string { return strings.TrimSuffix(filepath.Base(p.word), ".exe") }
