package clients

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// MaxWait returns how long the client of this name, as it introduces itself, can be kept waiting for
// a tool call. That is a little less than its timeout, which its entry for this server may set.
func MaxWait(introduced string, o Options) time.Duration {
	const unknown = time.Minute
	var timeout time.Duration
	switch name := strings.ToLower(introduced); {
	case name == "claude-code":
		return 25 * time.Minute // it gives up after 30 minutes of silence
	case strings.HasPrefix(name, "visual studio code"):
		return 4 * time.Minute // it has no timeout, but loses calls at about 5 minutes
	case strings.HasPrefix(name, "gemini-cli"):
		timeout = timeoutOf("gemini", 10*time.Minute, o)
	case strings.HasPrefix(name, "qwen"):
		timeout = timeoutOf("qwen", unknown, o)
	case strings.HasPrefix(name, "codex"):
		timeout = timeoutOf("codex", unknown, o)
	default:
		timeout = unknown
	}
	return timeout - min(timeout/6, time.Minute)
}

// timeoutOf returns the least timeout of a client's entries for this server, since any of them may
// have started it.
func timeoutOf(name string, usual time.Duration, o Options) time.Duration {
	c := known()[slices.IndexFunc(known(), func(c client) bool { return c.name == name })]
	var timeouts []time.Duration
	for _, file := range c.files(machine{o, runtime.GOOS}) {
		for _, i := range c.installedIn(file, "") {
			timeouts = append(timeouts, cmp.Or(max(0, i.entry.timeout), usual))
		}
	}
	if len(timeouts) == 0 {
		return usual
	}
	return slices.Min(timeouts)
}
