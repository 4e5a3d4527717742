package providers

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

const (
	// aiderLog is where aider records what it and the model said. Only that has the answer as it was
	// written: on stdout it is wrapped, has lost its tabs, and is mixed with aider's own notices.
	aiderLog    = "model.log"
	maxAiderLog = 256 << 20
)

func aiderDriver() driver {
	return driver{check: checkAider, restrict: restrictAider, watch: watchAider, filter: filterAider}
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
	d.require("--llm-history-file", filepath.Join(d.workFolder(), aiderLog))
	// Told yes to everything, aider would make a repository where there is none.
	if !slices.ContainsFunc(paths.Ancestors(d.req.Dir), func(dir string) bool { return d.host.exists(filepath.Join(dir, ".git")) }) {
		d.prefer("--no-git")
	}
	// aider stages each file that it makes, and gives a repository without an author one.
	commits := func(o option) bool {
		return d.profile.among(o.name(), []string{"--auto-commits", "--dirty-commits", "--commit"})
	}
	needsGit := slices.ContainsFunc(d.turn.grant.options, commits) || d.turn.grant.flagReach == agent.Full
	if !needsGit || d.req.ReadOnly {
		d.Env["GIT_CONFIG_PARAMETERS"] = "'user.name=aider' 'user.email=aider@localhost'"
		d.Env["GIT_INDEX_FILE"], d.Env["GIT_OBJECT_DIRECTORY"] = filepath.Join(d.workFolder(), "index"), d.workFolder()
	}
	// As arguments, the files would make their own folder the root of a project that has no repository.
	var commands strings.Builder
	for _, path := range d.filesNamedInPrompt() {
		switch {
		case strings.ContainsAny(path, "\"\r\n"): // aider has no way to quote these
		case d.protects(path):
			commands.WriteString(`/read-only "` + path + "\"\n")
		default:
			commands.WriteString(`/add "` + path + "\"\n")
		}
	}
	if commands.Len() > 0 {
		d.prefer("--load", d.file("named-files", commands.String()))
	}
	return nil
}

var possibleFileName = lazyRegexp("`[^`\"\n]+`|\"[^\"\n]+\"|[^\\s`\"]+")

// filesNamedInPrompt returns the files that the conversation's prompts name and the agent may read.
// aider itself finds only those that git tracks, and would overwrite any other unseen.
func (d *draft) filesNamedInPrompt() []string {
	text := d.req.Prompt
	for _, earlier := range d.turn.history() {
		text += "\n" + earlier.Prompt
	}
	var files []string
	seen := map[string]bool{}
	for _, word := range possibleFileName().FindAllString(text, -1) {
		name := strings.TrimLeft(strings.TrimRight(word, "`\"'*,.!;:?)]"), "`\"'*([@")
		if seen[name] {
			continue
		}
		seen[name] = true
		path := d.turn.absolute(name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && d.turn.mayTouch(path, false) {
			files = append(files, path)
		}
	}
	return files
}

var (
	aiderError   = lazyRegexp(`^litellm\.\w*(Error|Timeout|Exception)`)
	aiderStopped = lazyRegexp(`^(Model \S+ has hit a token limit!|Only \d+ reflections allowed, stopping\.?)$`)
	aiderEdit    = lazyRegexp(`^(Applied edit to|Skipping edits to|Unable to create) `)
)

// watchAider ends a run that would wait in vain: for a sign-in in a browser, or through its retries.
func watchAider(t *transcript.Transcript) func(line string) {
	var started bool
	var lastError string
	attempts := 0
	return func(line string) {
		switch {
		case strings.HasPrefix(line, "Aider v"):
			started = true
		case !started && strings.HasPrefix(line, "No LLM model was specified"):
			t.Abort(transcript.Fault{Status: http.StatusUnauthorized, Message: line})
		case aiderError().MatchString(line):
			lastError = line
		case lastError != "" && strings.HasPrefix(line, "Retrying in "):
			attempts++
			t.Retrying(transcript.Fault{Message: lastError}, attempts)
			lastError = ""
		}
	}
}

// filterAider returns the model's answer, and the edits that aider made of it. aider exits with 0
// after an error, so one that is followed by neither a retry nor a count of tokens is a failure.
func filterAider(r *Recording, stdout string) string {
	var started bool
	var plain, failure, edits strings.Builder
	var stopped string
	for line := range strings.Lines(stdout) {
		switch {
		case strings.HasPrefix(line, "Aider v"):
			started = true
		case strings.HasPrefix(line, "Tokens: ") && strings.Contains(line, " sent,"), strings.HasPrefix(line, "Cost: $"):
			r.Usage.Add(aiderUsage(strings.Fields(line)))
			failure.Reset() // the request succeeded, so that was the model's own text
			stopped = ""
		case aiderStopped().MatchString(strings.TrimSpace(line)):
			stopped = strings.TrimSpace(line)
		case strings.HasPrefix(line, "Retrying in "):
			failure.Reset()
		case failure.Len() > 0 || aiderError().MatchString(line):
			failure.WriteString(line)
		case aiderEdit().MatchString(line):
			edits.WriteString(line)
		case stopped == "":
			plain.WriteString(line)
		}
	}
	if stopped != "" {
		r.CutOff(stopped)
	}
	if failure.Len() > 0 {
		r.Fail(transcript.Fault{Message: cut.Line(failure.String(), maxComplaint)})
	}
	if !started {
		return plain.String()
	}
	answer := lastAiderReply(r.host)
	if answer == "" {
		r.Stray(plain.String())
	}
	return strings.TrimSpace(answer + "\n" + edits.String())
}

// lastAiderReply reads the model's last reply from aider's log, where each line starts with its role.
func lastAiderReply(host Host) string {
	log, _ := textfile.ReadBytes(filepath.Join(host.workFolder(), aiderLog), maxAiderLog) // without one, there was no reply
	var reply strings.Builder
	var inReply, continues bool
	for line := range strings.Lines(string(log)) {
		text, fromModel := strings.CutPrefix(line, "ASSISTANT ")
		switch {
		case strings.HasPrefix(line, "LLM RESPONSE "):
			// A request that ends in the model's own words has it go on with an answer that was cut off.
			earlier := strings.TrimSuffix(reply.String(), "\n")
			reply.Reset()
			if continues {
				reply.WriteString(earlier)
			}
			inReply = true
		case inReply && fromModel:
			reply.WriteString(text)
		default:
			inReply, continues = false, fromModel
		}
	}
	return reply.String()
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
