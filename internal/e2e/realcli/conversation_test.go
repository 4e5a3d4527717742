//go:build real

package realcli_test

import (
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// checkUsage checks that a result counts its own requests to the model and no others.
func checkUsage(t *testing.T, result harness.Result, requests int) (cost float64) {
	t.Helper()
	var got struct {
		Usage struct {
			InputTokens, OutputTokens int
			CostUSD                   float64
		}
	}
	result.Decode(t, &got)
	if u := got.Usage; u.InputTokens != requests*mockmodel.InputTokens || u.OutputTokens != requests*mockmodel.OutputTokens {
		t.Errorf("usage = %+v, want that of %d requests", u, requests)
	}
	return got.Usage.CostUSD
}

func TestConversationGoesOnAfterRestart(t *testing.T) {
	eachWarm(t, agentCLIs(), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"quill": {"systemPrompt": answerPersona}})

		first := r.ask("quill", "The word is apricot."+mockmodel.Say("Noted, a fruit.")).OK(t)
		second := r.resume("quill", first, "The number is twelve.").OK(t)
		r.restart()
		r.warmUp("quill")
		third := r.resume("quill", second, "What were they?").OK(t)

		request := r.mock.Last(t, "What were they?")
		harness.Contains(t, request.User+request.Assistant, "The word is apricot.", "Noted, a fruit.", "The number is twelve.")
		harness.Contains(t, request.System+request.Prompt, answerPersona)
		if strings.Contains(request.User, "warming up") {
			t.Error("another conversation reached this one")
		}
		if third.Answer != mockmodel.DefaultAnswer {
			t.Errorf("answer = %q", third.Answer)
		}
		if early, late := checkUsage(t, first, 1), checkUsage(t, third, 1); late > early*1.01 {
			t.Errorf("the third turn cost %g and the first %g", late, early)
		}
	})
}
