//go:build unix

package changes_test

import (
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

const countSchema = `{"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}`

func TestAnAnswerIsHeldToItsSchema(t *testing.T) {
	c := newCheckout(t, "", "")
	c.WriteFile("count.json", "\ufeff"+countSchema+"\r\n")
	prompt := c.scripted("counter", `echo '{"count": "three"}'`, "printf 'Sorry:\\n```json\\n{\"count\": 3}\\n```\\n'", "echo About three.")
	c.Entries(`{"alias": "counter", "command": "counter", "providerType": "custom", "outputSchema": "count.json"}`)
	s := c.Serve()
	harness.Equal(t, "data", string(s.Ask("counter", "Count").Data), `{"count":3}`)
	harness.Contains(t, prompt(1), `"required"`)
	harness.Contains(t, prompt(2), "/count", "integer")

	failed := s.Call("counter", args{"prompt": "Count again"}).Fails(t, "does not meet the schema", "About three.")
	harness.Equal(t, "data", string(failed.Data), "")
	harness.Equal(t, "turns", c.turnsOf("counter"), 4)
}

func TestLongDataIsNeverCut(t *testing.T) {
	c := newCheckout(t, "", "")
	c.scripted("lister", `echo "[$(seq -s, 1 30000)]"`)
	c.Entries(`{"alias": "lister", "command": "lister", "providerType": "custom", "outputSchema": {"type": "array"}}`)
	result := c.Serve().Ask("lister", "List")
	harness.Equal(t, "the data in the reply", string(result.Data), "")
	harness.Contains(t, result.Text, "too long")
	var printed struct{ Data []int }
	c.Run("runs", result.RunID, "--json").OK(t).Decode(t, &printed)
	harness.Equal(t, "items", len(printed.Data), 30000)
}

func TestAskPrintsJSONForEveryOutcome(t *testing.T) {
	c := newCheckout(t, addCheck, "")
	c.scripted("prose", "echo Three.")
	c.scripted("slow", "sleep 600")
	c.Entries(isolated("prose", `, "verify": "./check.sh"`), `{"alias": "slow", "command": "slow", "providerType": "custom"}`)
	for says, arguments := range map[string][]string{
		"does not meet the schema": {"prose", "--schema", countSchema},
		"./check.sh":               {"prose"},
		"timed out after 1s":       {"slow", "--timeout", "1s"},
		"nobody":                   {"nobody"},
		"--schema":                 {"prose", "--schema", "missing.json"},
		"diff":                     {"prose", "--diff", "nowhere"},
	} {
		output := c.Run(append([]string{"ask", "--json"}, append(arguments, "Go")...)...)
		var result harness.Run
		output.Decode(t, &result)
		harness.Equal(t, says+": exit code", output.Code, 1)
		harness.Equal(t, says+": status", result.Status, "failed")
		harness.Contains(t, result.Error, says)
	}
}

func TestAskTakesSeveralAgents(t *testing.T) {
	c := newCheckout(t, "", "")
	c.scripted("one", `echo '{"count": 7}'`)
	c.scripted("two", `echo '{"count": 8}'`)
	judge := c.scripted("judge", `echo '{"count": 1}'`)
	c.Config(`{"teams": [{"alias": "panel", "agents": ["one", "two"], "synthesizer": "judge"}], "tools": [
		{"alias": "one", "command": "one", "providerType": "custom"}, {"alias": "two", "command": "two", "providerType": "custom"},
		{"alias": "judge", "command": "judge", "providerType": "custom"}]}`)
	harness.Contains(t, c.Run("ask", "one,two", "Well?").OK(t).Stdout, "7}", "8}")
	var result harness.Run
	c.Run("ask", "panel", "--json", "--schema", countSchema, "Well?").OK(t).Decode(t, &result)
	harness.Equal(t, "data", strings.Join(strings.Fields(string(result.Data)), ""), `{"count":1}`)
	harness.Contains(t, judge(1), "7}", "8}")
	harness.Contains(t, c.Run("list").OK(t).Stdout, "panel")
	harness.Contains(t, c.Serve().Call("Help", args{}).OK(t).Text, "panel")
}

func TestTheShellFollowsAndCancelsAServersRun(t *testing.T) {
	c := newEditor(t, "")
	s := c.Serve()
	const wait = `echo $$ > "$HOME/pid"; until [ -e "$HOME/go" ]; do sleep 0.05; done`
	cancelled := s.Call("helper", args{"prompt": wait, "background": true}).OK(t)
	c.awaitFile(c.Home + "/pid")
	c.Run("runs", cancelled.RunID, "--cancel").OK(t)
	harness.Equal(t, "status", s.Finish(cancelled).Status, "cancelled")
	harness.Equal(t, "exit code", c.Run("runs", cancelled.RunID, "--follow").Code, 1)

	followed := s.Call("helper", args{"prompt": wait, "background": true}).OK(t)
	follower := c.Start("runs", followed.RunID, "--follow")
	c.WriteFile(c.Home+"/go", "")
	harness.Equal(t, "the answer", strings.TrimSpace(follower.ReadLine()), "Done.")
	harness.Equal(t, "exit code", follower.Wait(), 0)

	count := func(filter ...string) int {
		var runs []harness.Run
		c.Run(append([]string{"runs", "--json"}, filter...)...).OK(t).Decode(t, &runs)
		return len(runs)
	}
	harness.Equal(t, "runs", []int{count("--agent", "helper", "--since", "1h"), count("--agent", "other"), count("--since", "2999-01-01")}, []int{2, 0, 0})
}
