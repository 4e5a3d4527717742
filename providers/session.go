package providers

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// Several CLIs report the usage of the whole conversation, even in a later process. To give each
// turn its own share, the Session that we return has the totals so far after the CLI's id.
const (
	spentMark   = "?spent="
	spentFormat = "%d,%d,%g"
)

func splitSession(session string) (id string, spent agent.Usage) {
	id, totals, _ := strings.Cut(session, spentMark)
	_, _ = fmt.Sscanf(totals, spentFormat, &spent.InputTokens, &spent.OutputTokens, &spent.CostUSD) // none means zero
	return id, spent
}

func joinSession(id string, spent agent.Usage) string {
	if id == "" || spent == (agent.Usage{}) {
		return id
	}
	return id + spentMark + fmt.Sprintf(spentFormat, spent.InputTokens, spent.OutputTokens, spent.CostUSD)
}

// isSession reports whether id is safe to pass to the CLI as the conversation to resume.
func (p *profile) isSession(id string) bool {
	if p.UUIDSessions {
		return uuid().MatchString(id)
	}
	return !strings.HasPrefix(id, "-") && !strings.ContainsFunc(id, unicode.IsSpace)
}

var uuid = lazyRegexp(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

// eachRecord calls visit for each JSON line of the files in which a CLI keeps a conversation.
// pattern is a glob below dir.
func eachRecord(dir, pattern string, visit func(line []byte)) {
	files := os.DirFS(dir)
	names, _ := fs.Glob(files, pattern) // a pattern that is malformed matches nothing
	for _, name := range names {
		file, err := files.Open(name)
		if err != nil {
			continue
		}
		lines := &transcript.Splitter{Other: func([]byte) {}, Event: func(line []byte) bool {
			visit(line)
			return true
		}}
		_, _ = io.Copy(lines, file)
		_ = file.Close()
	}
}

// Watch returns a function that reports whether the conversation of a session has had a prompt, from
// any process, since now. It is for a CLI whose [Route] holds one conversation.
func (t *Turn) Watch(host Host, session string) (hasMovedOn func() bool) {
	p, since := t.provider.profile, time.Now()
	id, _ := splitSession(session)
	folder, pattern := host.expand(p.State.Folder), strings.ReplaceAll(p.Warm.Transcript, "{session}", id)
	return func() (moved bool) {
		// The file's own time would not do, since the CLI may still be saving the last turn.
		eachRecord(folder, pattern, func(line []byte) {
			var record struct {
				Type      string
				Timestamp time.Time
			}
			mayBePrompt := bytes.Contains(line, []byte(`"type":"user"`))
			if mayBePrompt && transcript.Parse(line, &record) && record.Type == "user" && record.Timestamp.After(since) {
				moved = true
			}
		})
		return moved
	}
}
