package ui

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

// formats returns the functions that templates may call.
func formats() template.FuncMap {
	return template.FuncMap{
		"markdown": markdown,
		"visible":  termtext.Visible,
		"line":     cut.Line,
		"join":     strings.Join,
		"sentence": sentence,
		"count":    count,
		"usd":      usd,
		"cost":     cost,
		"when":     when,
		"clock":    func(t time.Time) string { return t.Local().Format(time.TimeOnly) },
		"elapsed":  elapsed,
		"before":   render.Before,
		"word":     func(label any) string { return strings.ReplaceAll(fmt.Sprint(label), " ", "-") },
	}
}

// sentence starts an error's text with a capital, unless its first word is a name.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if text == "" || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

func count(n int64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return strconv.FormatInt(n, 10)
}

func usd(amount float64) string {
	if amount > 0 && amount < 0.1 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// cost words a usage by its cost if that is known, and else by its tokens.
func cost(u agent.Usage) string {
	switch {
	case u.Estimated:
		return "about " + usd(u.CostUSD)
	case u.CostUSD > 0:
		return usd(u.CostUSD)
	case u.Tokens() > 0:
		return count(u.Tokens()) + " tokens"
	}
	return ""
}

func when(t time.Time) string {
	if t.Local().Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Local().Format("15:04")
	}
	return t.Local().Format("Jan 2, 15:04")
}

// elapsed leaves out the fractions of a second, which would change a live page at every look.
func elapsed(d time.Duration) string {
	if d >= time.Second {
		d = d.Round(time.Second)
	}
	return render.Elapsed(d.Milliseconds())
}
