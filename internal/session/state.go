package session

import (
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
)

const (
	// maxReplay bounds the text of earlier turns that is kept for a CLI with no memory of its own.
	maxReplay = 64 << 10
	// maxReplayFiles bounds the files that were attached to those turns.
	maxReplayFiles = agent.MaxPrompt
)

// State is what a conversation carries from one turn to the next. It is stored as JSON.
type State struct {
	Place     string `json:"place"`
	Exchanges int    `json:"exchanges"`
	// Native is the CLI's own id of the conversation. Without one, Replay holds the recent turns.
	Native string     `json:"native,omitempty"`
	Replay []exchange `json:"replay,omitempty"`
	// Forgotten names the attached files that there was no room to keep.
	Forgotten []string       `json:"forgotten,omitempty"`
	Worktree  *worktree.Tree `json:"worktree,omitempty"`
	// Unpassed holds the ids of the runs that have changed files in place, and failed, since one was last done.
	Unpassed []string `json:"unpassed,omitempty"`
	// Tasks holds what the conversation has been asked, for a reviewer. It is empty without one.
	Tasks string `json:"tasks,omitempty"`
	// Lost reports that the CLI has said, in this turn, that it no longer has the conversation.
	Lost bool `json:"-"`
}

type exchange struct {
	Prompt string `json:"prompt"`
	Answer string `json:"answer"`
	Files  []file `json:"files,omitempty"`
}

type file struct {
	Name      string `json:"name"`
	ImageType string `json:"imageType,omitempty"`
	Data      []byte `json:"data"`
}

// History returns the turns to replay, oldest first.
func (s *State) History() []agent.Exchange {
	var history []agent.Exchange
	for _, stored := range s.Replay {
		e := agent.Exchange{Prompt: stored.Prompt, Answer: stored.Answer}
		for _, f := range stored.Files {
			e.Files = append(e.Files, agent.File(f))
		}
		history = append(history, e)
	}
	return history
}

// AddTask keeps a prompt for later reviews, and returns it after the earlier ones.
func (s *State) AddTask(prompt string) string {
	if s.Tasks != "" {
		prompt = s.Tasks + "\n\nIt was then told:\n" + prompt
	}
	s.Tasks = cut.Middle(prompt, maxReplay)
	return prompt
}

// Remember keeps a finished exchange for replay, and forgets the oldest ones that no longer fit.
func (s *State) Remember(e agent.Exchange) {
	latest := exchange{Prompt: cut.Middle(e.Prompt, maxReplay/2), Answer: cut.Middle(e.Answer, maxReplay/2)}
	for _, f := range e.Files {
		latest.Files = append(latest.Files, file(f))
	}
	s.Replay = append(s.Replay, latest)
	s.Forgotten = nil

	textSize, fileSize, first := 0, 0, 0
	newer := map[string]bool{}
	for i := len(s.Replay) - 1; i >= 0; i-- {
		turn := &s.Replay[i]
		textSize += len(turn.Prompt) + len(turn.Answer)
		if first == 0 && textSize > maxReplay && i < len(s.Replay)-1 {
			first = i + 1
		}
		turn.Files = slices.DeleteFunc(turn.Files, func(f file) bool {
			if newer[f.Name] {
				return true // it was attached again
			}
			newer[f.Name] = true
			fileSize += len(f.Data)
			fits := i >= first && fileSize <= maxReplayFiles
			if !fits {
				s.Forgotten = append(s.Forgotten, f.Name)
			}
			return !fits
		})
	}
	s.Replay = s.Replay[first:]
}
