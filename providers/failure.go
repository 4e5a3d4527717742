package providers

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

const maxComplaint = 2000

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// limitNotice matches how the CLIs begin to say that an account has run out. It does not match a
// limit on the context or on a run's budget, which another agent would meet too.
const limitNotice = `you(?:['’]ve| have) (?:hit|reached|exceeded|exhausted|used(?: up)?) your [\w $.-]{0,40}(?:limit|quota|usage|credits|budget|included)` +
	`|(?:you['’]re|you are|your org\w* is) out of (?:extra )?(?:usage|credits)` +
	`|(?:claude (?:ai )?)?(?:usage|session|daily|weekly|monthly|spending|opus|sonnet|\d+-hour)(?: weekly)? (?:limit|cap) reached` +
	`|(?:your )?credit balance (?:is )?too low` +
	`|your (?:usage allocation has been disabled|seat type doesn['’]t include|group['’]s usage limit)`

var (
	// statusInText finds an HTTP status, but not a line number or a count that has the same digits.
	statusInText = lazyRegexp(`(?:^|status|error|code|http)[\s:="(\[]{0,4}(401|402|429|503|529)\b`)
	rateLimited  = lazyRegexp(limitNotice + `|rate[ _]?limit|too many requests|quota|resource_exhausted|overloaded|usage limit|credit balance|free tier`)
	signedOut    = lazyRegexp(`unauthorized|authenticat|(?:invalid|incorrect) api key|api key (?:not valid|is missing)|not logged in|/login|signed in|auth (?:method|type)`)
	unreachable  = lazyRegexp(`(?:could not|unable to) connect|connection (?:refused|error)|econnrefused`)

	// These two match an error that a CLI prints in the place of the model's answer.
	errorAsAnswer    = lazyRegexp(`(?i)^(?:api error[: (]|(?:invalid api key|not logged in) ·|prompt is too long$|` + limitNotice + `)`)
	errorAfterAnswer = lazyRegexp(`\[API Error: [^\n]*\](?:\n[^\n]*(?:quota|limit)[^\n]*)?$`)

	rejectsFlag = lazyRegexp(`(?i)(?:unknown|unrecognized|unexpected|no such) (?:option|argument|flag).*`)
)

func (p *profile) causeOf(f transcript.Fault) agent.Cause {
	text := strings.ToLower(f.Message)
	if match := statusInText().FindStringSubmatch(text); match != nil && f.Status == 0 {
		f.Status, _ = strconv.Atoi(match[1])
	}
	if p.adviceFor(f) != "" {
		return agent.CauseSignIn
	}
	const overloaded = 529
	switch f.Status {
	case http.StatusUnauthorized:
		return agent.CauseSignIn
	case http.StatusTooManyRequests, http.StatusPaymentRequired, http.StatusServiceUnavailable, overloaded:
		return agent.CauseRateLimit
	}
	switch {
	case p.UnknownSession != "" && strings.Contains(text, p.UnknownSession):
		return agent.CauseUnknownSession
	case rateLimited().MatchString(text):
		return agent.CauseRateLimit
	case signedOut().MatchString(text):
		return agent.CauseSignIn
	case unreachable().MatchString(text):
		return agent.CauseUnreachable
	}
	return agent.CauseOther
}

func (p *profile) adviceFor(f transcript.Fault) string {
	for _, phrase := range slices.Sorted(maps.Keys(p.Advice)) {
		if strings.Contains(strings.ToLower(f.Message), phrase) {
			return p.Advice[phrase]
		}
	}
	return ""
}

// withoutError takes the CLI's own error off the end of the text, and fails the turn with it. Some
// CLIs print an error as a message, and may then report success.
func (r *Recording) withoutError(text string) string {
	if r.Fault != nil {
		return trimLastLines(text, r.Fault.Message)
	}
	if r.turn.provider.entry.ProviderType == config.ProviderCustom {
		return text
	}
	const longestNotice = 600
	end := cut.Tail(text, longestNotice)
	var notice string
	if strings.Contains(end, "[API Error: ") {
		notice = errorAfterAnswer().FindString(end)
	}
	couldBeNotice := !r.Answer.FromModel && len(text) < longestNotice && strings.Count(text, "\n") < 2
	if notice == "" && couldBeNotice && errorAsAnswer().MatchString(text) {
		notice = text
	}
	if notice != "" {
		r.Fail(transcript.Fault{Message: notice})
	}
	return strings.TrimRight(strings.TrimSuffix(text, notice), " \n")
}

func trimLastLines(text, lines string) string {
	before, found := strings.CutSuffix(text, lines)
	if found && (before == "" || strings.HasSuffix(before, "\n")) {
		return strings.TrimRight(before, "\n")
	}
	return text
}

// judge returns why a turn failed, or nil. A CLI that prints events must say that it has finished.
func (r *Recording) judge(result agent.Result) error {
	name := r.turn.provider.name
	exited := result.ExitCode != nil && *result.ExitCode != 0
	var f transcript.Fault
	var what string
	switch {
	case r.Fault != nil:
		what, f = name+" failed", *r.Fault
		f.Message = r.withoutPrompt(f.Message)
	case exited:
		what = fmt.Sprintf("%s exited with code %d", name, *result.ExitCode)
	case result.ExitCode == nil && !r.Finished:
		what = name + " was stopped"
	case strings.TrimSpace(result.Text) == "":
		what = name + " gave no answer"
	case r.Structured && !r.Finished:
		what = name + " ended before it had finished its answer"
	default:
		return nil
	}
	if n := len(result.Denials); n > 0 && r.Fault == nil && !exited {
		return &agent.Failure{Message: what + " after an action was denied; to allow it: " + result.Denials[n-1].Allow}
	}
	if f.Message == "" {
		f.Message = r.complaint(result.Text)
	}
	if exited && f.Status == 0 {
		f.Status = r.turn.provider.profile.ExitCauses[*result.ExitCode]
	}
	didNothing := !r.Structured || (result.Text == "" && r.Tools.Calls == 0)
	if exited && didNothing {
		r.rejected = r.rejectedFlags(result.Text)
		r.lostRace = containsAny(f.Message, r.turn.provider.profile.StartRaces...)
	}
	return r.explain(what, f)
}

// complaint gathers the last words of a CLI that reported no error event.
func (r *Recording) complaint(answer string) string {
	stdout, stderr := r.Noise()
	if !r.Structured && answer != "" {
		stdout = answer
	}
	var lines []string
	for _, text := range []string{stdout, stderr} {
		for line := range strings.Lines(r.withoutPrompt(cut.Tail(text, maxComplaint))) {
			line = strings.TrimRight(line, "\r\n")
			isStackFrame := strings.HasPrefix(line, "    at ")
			if line != "" && !isStackFrame {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines, "\n")
}

// withoutPrompt takes the prompt out of an error. It may be private, and its words must not be
// taken for the cause. Of a long prompt the text holds only a part, so that is matched by line.
func (r *Recording) withoutPrompt(text string) string {
	const shortest = 24
	prompt := strings.TrimSpace(r.turn.req.Prompt)
	if len(prompt) < shortest {
		return text
	}
	quoted := strings.Trim(quote(prompt), `"`)
	text = strings.NewReplacer(prompt, "[the prompt]", quoted, "[the prompt]").Replace(text)
	var kept strings.Builder
	for line := range strings.Lines(text) {
		sample := strings.TrimSpace(line)
		if excess := len(sample) - 4*shortest; excess > 0 {
			sample = sample[excess/2:][:4*shortest] // the ends of a long line may be the CLI's own
		}
		isEcho := len(sample) >= shortest && (strings.Contains(prompt, sample) || strings.Contains(quoted, sample))
		if !isEcho {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// rejectedFlags returns the flags of the profile that the CLI has called unknown.
func (r *Recording) rejectedFlags(stdout string) []string {
	_, stderr := r.Noise()
	complaint := rejectsFlag().FindString(stderr + "\n" + cut.Head(stdout, maxComplaint))
	if complaint == "" {
		return nil
	}
	words := strings.FieldsFunc(complaint, func(c rune) bool { return strings.ContainsRune(" ,:='\"`\r", c) })
	return slices.DeleteFunc(r.turn.profileFlags(), func(flag string) bool {
		return !slices.Contains(words, flag) && !slices.Contains(words, strings.TrimLeft(flag, "-"))
	})
}

// explain words a fault with its next step.
func (r *Recording) explain(what string, f transcript.Fault) error {
	p := r.turn.provider
	cause := p.profile.causeOf(f)
	var next string
	switch {
	case len(r.rejected) > 0:
		cause = agent.CauseUnreachable
		next = fmt.Sprintf("The installed %s does not know %s, which it is run with: update it (%s).", p.name, strings.Join(r.rejected, ", "), p.profile.Install)
	case p.profile.adviceFor(f) != "":
		next = p.profile.adviceFor(f)
	case cause == agent.CauseSignIn && p.entry.ProviderType == config.ProviderACP: // only the agent knows how
	case cause == agent.CauseSignIn:
		next = r.signInAdvice()
	case cause == agent.CauseRateLimit:
		next = "It has hit a rate limit or quota: try again later, or ask another agent."
	case cause == agent.CauseUnreachable:
		next = "It cannot reach its model: " + cmp.Or(p.profile.Unreachable, "check the network and its endpoint") + "."
	case cause == agent.CauseUnknownSession:
		next = "It no longer has this conversation: start a new one with session_reset."
	case f.Status == http.StatusNotFound:
		next = "Check the name of the model."
	case !r.Structured && len(p.unknownFlags) > len(r.turn.omitted):
		next = fmt.Sprintf("Its help does not list %s, which it is run with: update it (%s).", strings.Join(p.unknownFlags, ", "), p.profile.Install)
	case f.Message == "":
		next = "Run it in a terminal to see why."
	}
	if f.Message != "" {
		what += ": " + termtext.Clean(f.Message)
	}
	return &agent.Failure{Cause: cause, Message: strings.TrimSpace(what + "\n" + next)}
}

// signInAdvice tells a key that is wrong or was never set from one that the MCP client kept from us.
func (r *Recording) signInAdvice() string {
	const passOn = `name it under "env" in the client's settings for this server (for Codex, under env_vars)`
	p := r.turn.provider
	advice := "It is not signed in: " + cmp.Or(p.profile.SignIn, "run it in a terminal and sign in, or check its API key") + "."
	if r.host.Remedy != nil {
		advice += ` If it keeps its login in the system's keyring, the sandbox may have closed that: give it a key, or set "sandbox": false.`
	}
	for _, key := range p.profile.Keys {
		_, ownSetting := p.entry.Env[key]
		if value, _ := r.host.lookupEnv(key); value != "" || ownSetting {
			return advice
		}
	}
	for _, key := range p.profile.Keys {
		if r.host.Withheld != nil && r.host.Withheld(key) {
			return fmt.Sprintf("It has no key: %s is set, but the MCP client does not pass it on; %s.", key, passOn)
		}
	}
	if len(p.profile.Keys) > 0 {
		advice += fmt.Sprintf(" If %s is set in your shell, the MCP client has not passed it on; %s.", p.profile.Keys[0], passOn)
	}
	return advice
}
