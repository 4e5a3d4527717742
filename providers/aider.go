package providers

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

func aiderDriver() driver {
	return driver{check: checkAider, restrict: restrictAider, filter: filterAider}
}

func checkAider(p *Provider, g *grant) error {
	if len(p.entry.MCPServers) > 0 {
		return errors.New("mcpConfig, since it has no MCP client; remove it")
	}
	return checkModes(g)
}

func restrictAider(d *draft) error {
	if d.rights.Level == agent.ReadOnly {
		d.prefer("--chat-mode", "ask")
		d.prefer("--dry-run")
	}
	d.prefer("--no-suggest-shell-commands")
	// Told yes to everything, aider would make a repository where there is none.
	if !slices.ContainsFunc(paths.Ancestors(d.req.Dir), func(dir string) bool { return d.host.exists(filepath.Join(dir, ".git")) }) {
		d.prefer("--no-git")
	}
	return nil
}

// filterAider takes the answer from among aider's status lines. aider exits with 0 after an API
// error, so an error that no retry follows is a failure.
func filterAider(t *transcript.Transcript, stdout string) string {
	var answer strings.Builder
	var failure strings.Builder
	for line := range strings.Lines(stdout) {
		trimmed := strings.TrimSpace(line)
		switch {
		case answer.Len() == 0 && (trimmed == "" || isAiderBanner(trimmed)):
		case strings.HasPrefix(line, "Tokens: ") && strings.Contains(line, " sent,"), strings.HasPrefix(line, "Cost: $"):
			t.Usage.Add(aiderUsage(strings.Fields(line)))
			answer.WriteString(failure.String()) // the request succeeded, so that was the model's own text
			failure.Reset()
		case aiderStopped().MatchString(trimmed):
			t.CutOff(trimmed)
		case failure.Len() > 0 && strings.HasPrefix(line, "Retrying in "):
			failure.Reset()
		case failure.Len() > 0 || aiderError().MatchString(line):
			failure.WriteString(line)
		default:
			answer.WriteString(line)
		}
		if t.Fault != nil {
			break // what follows is aider's advice
		}
	}
	if failure.Len() > 0 {
		t.Fail(transcript.Fault{Message: cut.Line(failure.String(), maxComplaint)})
	}
	return answer.String()
}

var (
	aiderError   = lazyRegexp(`^litellm\.\w*(Error|Timeout|Exception)`)
	aiderStopped = lazyRegexp(`^(Model \S+ has hit a token limit!|Only \d+ reflections allowed, stopping\.?)$`)
)

func isAiderBanner(line string) bool {
	for _, start := range []string{
		"Aider v", "Model: ", "Main model: ", "Weak model: ", "Editor model: ", "Git repo: ", "Repo-map: ",
		"Analytics have been", "Warning: Input is not a terminal", "─",
	} {
		if strings.HasPrefix(line, start) {
			return true
		}
	}
	return false
}

// aiderUsage reads a line such as "Tokens: 2.5k sent, 120 received. Cost: $0.01 message, $0.01 session."
func aiderUsage(words []string) agent.Usage {
	var used agent.Usage
	for i := 1; i < len(words); i++ {
		number, thousands := strings.CutSuffix(strings.TrimPrefix(words[i-1], "$"), "k")
		value, err := strconv.ParseFloat(number, 64)
		if err != nil || !(value >= 0 && value < 1e9) {
			continue
		}
		if thousands {
			value *= 1000
		}
		switch strings.TrimRight(words[i], ".,") {
		case "sent":
			used.InputTokens += int64(value)
		case "received":
			used.OutputTokens += int64(value)
		case "message":
			used.CostUSD += value
		}
	}
	return used
}
