package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
)

// knowledgeOutput is how the kb and kg commands print.
type knowledgeOutput struct {
	JSON bool `help:"Print JSON."`
}

// show prints value as JSON, or else the text, with the warnings on stderr.
func (o knowledgeOutput) show(app *app, value any, text string, warnings []string) error {
	if o.JSON {
		return app.printJSON(value)
	}
	o.warn(app, warnings)
	_, err := fmt.Fprintln(app.stdout, strings.TrimSuffix(stripControls(text), "\n"))
	return err
}

// showTable prints value as JSON, or else the rows under the header in the first. It prints empty
// if there are none.
func (o knowledgeOutput) showTable(app *app, value any, rows [][]string, empty string) error {
	if o.JSON || len(rows) == 1 {
		return o.show(app, value, empty, nil)
	}
	// printTable would act on a carriage return, hiding part of a fact from its reviewer.
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(stripControls(words.OneLine(cell)), "-")
		}
	}
	return app.printTable(rows[0], rows[1:])
}

// warn leaves warnings to the JSON, if that is printed.
func (o knowledgeOutput) warn(app *app, warnings []string) {
	for _, warning := range warnings {
		if !o.JSON {
			fmt.Fprintln(app.stderr, "warning:", stripControls(warning))
		}
	}
}

// stripControls drops the control characters with which other people's text could drive the terminal.
func stripControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

func formatMinute(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04Z")
}

func healthWarnings(health knowledge.Health) []string {
	if health.Degraded {
		return append(health.Warnings, "degraded: the answer may be incomplete")
	}
	return health.Warnings
}

// indexWait makes a command wait for indexing to finish, and reports on it every few seconds.
func indexWait(app *app, fresh bool) knowledge.Wait {
	reported := time.Now()
	return knowledge.Wait{Fresh: fresh, UntilDone: true, Progress: func(message string) {
		if time.Since(reported) >= 2*time.Second {
			reported = time.Now()
			fmt.Fprintln(app.stderr, message)
		}
	}}
}

func needPerson(app *app, action string) error {
	if app.underAgent() {
		return fmt.Errorf("only a person may %s, and this command is running under an agent; run it in your own terminal", action)
	}
	return nil
}
