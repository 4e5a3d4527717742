package providers

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/spool"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// Recording turns what a CLI prints during one turn into events and, at the end, a result.
type Recording struct {
	*transcript.Transcript
	turn    *Turn
	host    Host
	started time.Time
	emit    func(agent.Event)
	// rejected holds the flags of the profile that the CLI exited on.
	rejected []string
	// lostRace is set if the CLI exited because another start of it was setting up its state.
	lostRace bool
}

// Record starts the record of the turn. It calls stop when the process should be ended, such as
// when the CLI has begun to retry a request in vain. emit and stop may be nil.
func (t *Turn) Record(host Host, emit func(agent.Event), stop func()) *Recording {
	if emit == nil {
		emit = func(agent.Event) {}
	}
	r := &Recording{turn: t, host: host, started: time.Now(), emit: emit}
	r.Transcript = transcript.New(transcript.Config{
		NewDecoder: t.provider.profile.driver.newDecoder,
		Watch:      t.provider.profile.driver.watch,
		Emit:       r.pass,
		Stop:       stop,
		Hopeless:   t.hopeless,
		OnStderr:   t.provider.profile.noticeRetries,
		Tools:      newToolPolicy(t, host),
		Earlier:    t.earlier,
	})
	return r
}

// Direct reports whether the turn needs no process, and is carried out by [Turn.Call].
func (t *Turn) Direct() bool { return t.provider.profile.driver.direct != nil }

// Call carries out a direct turn, on the terms of [agent.Asker].
func (t *Turn) Call(ctx context.Context, host Host, emit func(agent.Event)) (agent.Result, error) {
	r := t.Record(host, emit, nil)
	refusal := t.provider.profile.driver.direct(ctx, r)
	result, err := r.Result(nil)
	return result, cmp.Or(refusal, err)
}

// pass emits an event of the transcript, which is locked.
func (r *Recording) pass(e agent.Event) {
	r.emit(e)
	if e.Kind == agent.KindTool && r.turn.req.Metered {
		r.recoverUsage()
	}
}

func (r *Recording) recoverUsage() {
	if read := r.turn.provider.profile.driver.recoverUsage; read != nil {
		read(r)
	}
}

// stateFolder returns the folder in which the CLI keeps its own records.
func (r *Recording) stateFolder() string { return r.host.expand(r.turn.provider.profile.State.Folder) }

// hopeless reports whether it is useless to wait for a retry. A refused key gets a second try,
// which is when a CLI renews an expired token.
func (t *Turn) hopeless(f transcript.Fault, attempt int) bool {
	switch t.provider.profile.causeOf(f) {
	case agent.CauseSignIn:
		return attempt > 1
	case agent.CauseRateLimit:
		return t.req.FailFast
	}
	return false
}

// noticeRetries records the retries that the CLI announces on stderr.
func (p *profile) noticeRetries(t *transcript.Transcript, stderr string) {
	if p.RetryNotice == "" {
		return
	}
	for line := range strings.Lines(stderr) {
		if !strings.Contains(line, p.RetryNotice) {
			continue
		}
		if _, reason, logged := strings.Cut(line, " error.error="); logged {
			line = strings.Trim(reason, "\"\r\n") // a log record's other fields explain nothing
		}
		t.Retrying(transcript.Fault{Message: line}, 1)
	}
}

// Result ends the recording. exitCode is nil if the process was stopped or still runs. An error is
// an [agent.Failure].
func (r *Recording) Result(exitCode *int) (agent.Result, error) {
	r.Update(r.Flush)
	result := agent.Result{ExitCode: exitCode}
	err := error(&agent.Failure{Message: "internal error while reading its output; please report it"})
	r.Update(func() { result, err = r.conclude(exitCode) })
	return result, err
}

func (r *Recording) conclude(exitCode *int) (agent.Result, error) {
	p := r.turn.provider
	if r.ExitExplained {
		exitCode = nil
	}
	result := agent.Result{ExitCode: exitCode, Denials: r.Tools.Denials}
	var truncated bool
	result.Text, result.More, truncated = r.Answer.Text(r.Finished && r.Fault == nil)
	if truncated {
		r.emit(agent.Note(spool.CutNote, float64(result.Size())/(1<<20)))
	}
	for _, note := range r.turn.projectNotes() {
		r.emit(agent.Note("%s", note))
	}
	if filter := p.profile.driver.filter; filter != nil {
		result.Text = filter(r, result.Text)
	}
	if result.More == nil {
		result.Text = r.withoutError(strings.TrimRight(result.Text, " \t\r\n"))
	}
	result.MayHaveWritten = p.access != agent.ReadOnly && !r.turn.req.ReadOnly && (!r.Structured || r.Tools.MayHaveWritten())

	if !r.Structured {
		_, stderr := r.Noise()
		if remedy := r.host.remedy(stderr); remedy != "" {
			result.Denials = append(result.Denials, agent.Denial{Tool: "sandbox", Allow: remedy})
		}
	}

	err := r.judge(result)
	if err != nil {
		_, stderr := r.Noise()
		result.Stderr = strings.TrimSpace(r.withoutPrompt(stderr))
		r.recoverUsage()
		if read := p.profile.driver.recoverCost; read != nil && !r.Finished {
			read(r)
		}
	}
	result.Usage = r.Usage.Used
	result.Session = joinSession(r.Session, r.Usage.Earlier.Plus(r.Usage.Used))
	return result, err
}

// Retry returns the turn to try next if the CLI exited before it did anything, or nil if that cannot
// help. That turn lacks the optional flags that it exited on. It is called after [Recording.Result].
func (r *Recording) Retry() *Turn {
	retry := *r.turn
	if r.lostRace && !r.turn.raced {
		retry.raced = true
		return &retry
	}
	optional := r.turn.provider.profile.optionalAmong(r.rejected)
	if len(optional) == 0 || len(optional) < len(r.rejected) {
		return nil
	}
	retry.omitted = slices.Concat(retry.omitted, optional)
	return &retry
}
