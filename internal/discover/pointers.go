package discover

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

// fullerWords are what asks a program for more of its help.
const fullerWords = `(?:all|full|long|more|extra|extended|advanced|verbose)`

type pointerSigns struct {
	fullerFlag, helpWith, fullerValue, helpCommand, cue, aboutFlags, sentenceEnd, word *regexp.Regexp
}

var pointing = sync.OnceValue(func() pointerSigns {
	return pointerSigns{
		fullerFlag:  regexp.MustCompile(`^--?(?:help[-_]?` + fullerWords + `|` + fullerWords + `[-_]?help)$`),
		helpWith:    regexp.MustCompile(`(?:^|[\s'"\x60(])--help([ =])([<{\[]?[-a-z|]+)`),
		fullerValue: regexp.MustCompile(`^(?:(?:--)?` + fullerWords + `|-[av])$`),
		helpCommand: regexp.MustCompile(`['"\x60]([\w.+-]+) help((?: (?:[a-z][\w-]*|-a|--all)){1,3})['"\x60]`),
		cue:         regexp.MustCompile(`(?i)\b(?:see|run|try|use|type|lists?)\b`),
		aboutFlags:  regexp.MustCompile(`(?i)(?:flags?|options?)\b`),
		sentenceEnd: regexp.MustCompile(`\.\s|\n\s*\n`),
		word:        regexp.MustCompile(`^[a-z][\w-]+$`),
	}
})

// request is one way to ask a program for help.
type request struct {
	program Program
	args    []string
}

func (r request) String() string {
	return strings.Join(slices.Concat([]string{r.program.baseName()}, r.program.Args, r.args), " ")
}

// pointers returns the further help that the page, which is about program's subcommand sub,
// recommends. Each request is a help flag or the help command of the program itself: nothing else
// that a page says is ever run.
func (p *page) pointers(program Program, sub []string) []request {
	text := termtext.Clean(p.raw)
	var requests []request
	for _, args := range slices.Concat(p.fullerFlags(), helpValues(text)) {
		requests = append(requests, request{program, slices.Concat(sub, args)})
	}

	// The help command goes in place of a subcommand that is part of the command line.
	sub, program.Args = slices.Concat(program.Args, sub), nil
	hasCommands := len(sub) > 0 || len(p.help().Subcommands) > 0
	if !hasCommands || slices.ContainsFunc(sub, func(word string) bool { return !pointing().word.MatchString(word) }) {
		return requests // to such a program, "help" may be a file to work on
	}
	for _, args := range helpTopics(text, program.baseName(), sub) {
		requests = append(requests, request{program, args})
	}
	return requests
}

// fullerFlags finds listed flags such as --help-all and --long-help.
func (p *page) fullerFlags() [][]string {
	var requests [][]string
	for _, flag := range p.help().Flags {
		i := slices.IndexFunc(flag.Names, pointing().fullerFlag.MatchString)
		if i >= 0 && (!flag.TakesValue || flag.OptionalValue) {
			requests = append(requests, []string{flag.Names[i]})
		}
	}
	return requests
}

// helpValues finds "--help all" and its like. Of a list of categories, as in --help={a|b}, it takes
// the one that stands for all, or else each.
func helpValues(text string) [][]string {
	var requests [][]string
	for _, match := range pointing().helpWith.FindAllStringSubmatch(text, -1) {
		joined := match[1] == "="
		values := strings.Split(strings.TrimLeft(match[2], "<{["), "|")
		if i := slices.IndexFunc(values, pointing().fullerValue.MatchString); i >= 0 {
			values = values[i : i+1]
		} else if joined && len(values) > 1 {
			values = slices.DeleteFunc(values, func(value string) bool { return !pointing().word.MatchString(value) })
		} else {
			continue
		}
		for _, value := range values {
			if joined {
				requests = append(requests, []string{"--help=" + value})
			} else {
				requests = append(requests, []string{"--help", value})
			}
		}
	}
	return requests
}

// helpTopics finds "see 'NAME help TOPIC'" where the topic is sub itself or all commands, or the
// sentence is about flags. Any other topic would bring in the flags of another command.
func helpTopics(text, name string, sub []string) [][]string {
	signs := pointing()
	var requests [][]string
	for _, sentence := range signs.sentenceEnd.Split(text, -1) {
		if !strings.Contains(sentence, name) || !signs.cue.MatchString(sentence) {
			continue
		}
		sentence = strings.Join(strings.Fields(sentence), " ")
		if strings.Contains(sentence, `"`+name+` options" for a list`) { // a help topic that is asked for without "help"
			requests = append(requests, []string{"options"})
		}
		for _, match := range signs.helpCommand.FindAllStringSubmatch(sentence, -1) {
			topic := strings.Fields(match[2])
			wanted := slices.Equal(topic, sub) || signs.aboutFlags.MatchString(sentence)
			if len(sub) == 0 {
				wanted = signs.fullerValue.MatchString(topic[0]) || signs.aboutFlags.MatchString(match[2])
			}
			if match[1] == name && wanted {
				requests = append(requests, append([]string{"help"}, topic...))
			}
		}
	}
	return requests
}
