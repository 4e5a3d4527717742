package launch

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// Preview is what a call would run. The secrets of its MCP servers are hidden.
type Preview struct {
	Argv  []string `json:"argv"`
	Dir   string   `json:"dir"`
	Stdin string   `json:"stdin"`
	// Env holds only the variables that the plan sets.
	Env   map[string]string `json:"env"`
	Files map[string]string `json:"files"`
}

// Preview returns what Cold would run for c, without starting the agent or writing a file.
func (l *Launcher) Preview(c Call) (Preview, error) {
	if c.Turn.Direct() {
		return Preview{}, fmt.Errorf("%s starts no program to show, since its server is called directly", c.Turn.Provider().Name())
	}
	host := l.host(c)
	host.Redact = true
	plan, err := c.Turn.Plan(host)
	if err != nil {
		return Preview{}, err
	}
	for path, content := range plan.Files {
		if !utf8.ValidString(content) {
			plan.Files[path] = fmt.Sprintf("(%d bytes)", len(content))
		}
	}
	argv := slices.Concat([]string{c.Program.Path}, c.Program.Args, plan.Args)
	return Preview{Argv: argv, Dir: c.Turn.Request().Dir, Stdin: plan.Stdin, Env: plan.Env, Files: plan.Files}, nil
}
