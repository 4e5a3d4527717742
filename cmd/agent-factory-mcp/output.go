package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

func (a *app) printJSON(value any) error { return writeJSON(a.stdout, value) }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable aligns rows under a header. Each cell is cleaned to one line of plain text.
func (a *app) printTable(header []string, rows [][]string) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func oneLine(text string) string { return strings.Join(strings.Fields(termtext.Clean(text)), " ") }

// shorten returns text as one line of at most limit characters.
func shorten(text string, limit int) string {
	runes := []rune(oneLine(text))
	if len(runes) <= limit {
		return string(runes)
	}
	return string(runes[:max(0, limit-3)]) + "..."
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// forReader returns an agent's text as it is for a pipe, and made harmless for a terminal.
func forReader(w io.Writer, text string) string {
	if isTerminal(w) {
		return termtext.Visible(text)
	}
	return text
}

// ANSI colours.
const (
	red    = 31
	green  = 32
	yellow = 33
)

// paint colours text for w, if that is a terminal whose user wants colour.
func paint(w io.Writer, colour int, text string) string {
	if !isTerminal(w) || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", colour, text)
}

// showStatus shows one line of progress in place of the last, if stderr is a terminal that can do so.
// Wrapping is off meanwhile, since only the terminal knows how wide each character is.
func (a *app) showStatus(text string) {
	const eraseLine, wrapOff, wrapOn = "\r\x1b[K", "\x1b[?7l", "\x1b[?7h"
	if isTerminal(a.stderr) && os.Getenv("TERM") != "dumb" {
		fmt.Fprint(a.stderr, eraseLine+wrapOff+oneLine(text)+wrapOn+"\r")
	}
}
