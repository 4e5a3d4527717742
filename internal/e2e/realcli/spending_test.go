//go:build real

package realcli_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// loopForEver answers each request of a prompt that says so with one more tool call. From
// the request numbered slowFrom on, it leaves a busy machine the time to stop the CLI.
func (r *rig) loopForEver(slowFrom int) {
	r.mock.Respond(func(req mockmodel.Request, reply *mockmodel.Reply) {
		if !strings.Contains(req.Prompt, "Loop.") {
			return
		}
		path := r.WriteFile(fmt.Sprintf("part%d.txt", len(req.ToolResults)), "more")
		reply.Call, reply.Delay = mockmodel.NewToolCall(r.read, r.readArgs(path)), 200*time.Millisecond
		if len(req.ToolResults)+1 >= slowFrom {
			reply.Delay = 10 * time.Second
		}
		if r.name == "codex" {
			reply.Call = mockmodel.NewToolCall("exec_command", harness.Args{"cmd": "cat " + path, "login": false})
		}
	})
}

func TestATokenCapEndsALoop(t *testing.T) {
	const allowed = 5
	eachMode(t, append(agentCLIs(), only("copilot", "pi", "cline")...), func(t *testing.T, r *rig) {
		overshoot := 2
		if r.name == "cline" { // it makes more requests while it is being stopped
			overshoot = 7
		}
		r.loopForEver(allowed + overshoot)
		r.serve(map[string]harness.Args{"quill": {"budget": harness.Args{"tokens": allowed * (mockmodel.InputTokens + mockmodel.OutputTokens)}}})
		if r.warm {
			r.call("quill", harness.Args{"prompt": "Warm up."}).OK(t)
		}
		r.call("quill", harness.Args{"prompt": "Loop."}).Fails(t, `"budget" of quill`)
		n := len(r.mock.Matching("Loop."))
		t.Logf("%d requests were made", n)
		if n < allowed || n > allowed+overshoot {
			t.Errorf("%d requests were made under a cap of %d", n, allowed)
		}
	})
}

func TestClaudeHoldsACapOnCostItself(t *testing.T) {
	r := newRig(t, only("claude")[0], false)
	r.loopForEver(math.MaxInt)
	r.serve(map[string]harness.Args{"quill": {"budget": harness.Args{"usd": 0.0005}}})
	r.call("quill", harness.Args{"prompt": "Loop."}).Fails(t, `"budget" of quill`)
	if n := len(r.mock.Matching("Loop.")); n > 6 {
		t.Errorf("%d requests were made", n)
	}
}

func TestACLIsOwnStructuredOutputIsUsed(t *testing.T) {
	const schema = `{"type":"object","properties":{"plums":{"type":"integer"}},"required":["plums"],"additionalProperties":false}`
	tools := map[string]string{"claude": "StructuredOutput", "qwen": "structured_output"}
	eachMode(t, only("claude", "qwen", "codex"), func(t *testing.T, r *rig) {
		r.mock.Respond(func(req mockmodel.Request, reply *mockmodel.Reply) {
			reply.Text = `{"plums": 3}`
			if tool := tools[r.name]; strings.Contains(req.Prompt, "By the tool.") && req.Offers(tool) && len(req.ToolResults) == 0 {
				reply.Call = mockmodel.NewToolCall(tool, harness.Args{"plums": 3})
			} else if len(req.ToolResults) > 0 {
				reply.Text = "There you are."
			}
		})
		r.serve(map[string]harness.Args{"quill": {"outputSchema": json.RawMessage(schema)}})
		for _, prompt := range []string{"As text.", "By the tool."} {
			harness.Contains(t, string(r.call("quill", harness.Args{"prompt": prompt}).OK(t).Data), `{"plums":3}`)
		}
		request := r.mock.Last(t, "By the tool.")
		if !request.Offers(tools[r.name]) && !strings.Contains(string(request.Body), `"json_schema"`) {
			t.Errorf("the model was not held to the schema; its tools were %q", request.Tools)
		}
	})
}
