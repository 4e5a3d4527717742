package clients

import (
	"strings"
	"time"
)

// MaxWait returns how long the client of this name, as it introduces itself, can be kept waiting
// for a tool call. Unknown clients may give up after a minute.
func MaxWait(client string) time.Duration {
	client = strings.ToLower(client)
	switch {
	case client == "claude-code":
		return 25 * time.Minute // it gives up after 30 minutes of silence
	case strings.HasPrefix(client, "gemini-cli"):
		return 9 * time.Minute // its default timeout is 10 minutes
	case strings.HasPrefix(client, "visual studio code"):
		return 4 * time.Minute // it has no timeout, but loses calls at about 5 minutes
	}
	return 50 * time.Second
}
