package harness

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Result is a tool's result.
type Result struct {
	Run
	Text       string // the text content
	Images     []*mcp.ImageContent
	IsError    bool
	Structured json.RawMessage
}

// Run is the structured content of a call to an agent, a CLI or a team.
type Run struct {
	Agent      string
	Status     string
	Answer     string
	Error      string
	AnsweredBy string
	Notes      []string
	RunID      string
	SessionID  string
	Usage      json.RawMessage
	Denied     []struct{ Tool, Detail, Allow string }
	ExitCode   int
	Stderr     string
	NextOffset int
	Results    []Run
	Changed    []string
	Verify     *Verify
	Data       json.RawMessage
	Best       string
}

// Verify is how an agent's work fared.
type Verify struct {
	Outcome  string
	Attempts int
	Checks   []Check
	Review   *struct{ Verdict string }
}

// Check is one run of a check.
type Check struct {
	Command  string
	ExitCode int
	Output   string
}

func newResult(raw *mcp.CallToolResult) (Result, error) {
	result := Result{IsError: raw.IsError}
	var texts []string
	for _, content := range raw.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
		if image, ok := content.(*mcp.ImageContent); ok {
			result.Images = append(result.Images, image)
		}
	}
	result.Text = strings.Join(texts, "\n")

	var err error
	if result.Structured, err = json.Marshal(raw.StructuredContent); err != nil {
		return Result{}, err
	}
	// Only a run has a runId; other tools may use the same keys in other ways.
	if err := json.Unmarshal(result.Structured, &result.Run); err != nil && result.RunID != "" {
		return Result{}, fmt.Errorf("structured content %s: %w", result.Structured, err)
	}
	return result, nil
}

// OK fails the test if the result is an error.
func (r Result) OK(t testing.TB) Result {
	t.Helper()
	if r.IsError {
		t.Fatalf("the call failed: %s", r.Text)
	}
	return r
}

// Fails checks that the result is an error whose text has each of the phrases.
func (r Result) Fails(t testing.TB, phrases ...string) Result {
	t.Helper()
	if !r.IsError {
		t.Fatalf("the call should have failed, but gave: %.2000s", r.Text)
	}
	Contains(t, r.Text, phrases...)
	return r
}

// Decode reads the structured content into v.
func (r Result) Decode(t testing.TB, v any) {
	t.Helper()
	if err := json.Unmarshal(r.Structured, v); err != nil {
		t.Fatalf("structured content %s: %v", r.Structured, err)
	}
}
