package turns_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// acpScript is an ACP agent. For a prompt it prints the file named by its argument, which ends with
// a request for permission, and then says what the answer to that was.
const acpScript = `while read -r line; do
	id=${line#*'"id":'}; id=${id%%,*}
	case $line in
	*'"initialize"'*) echo '{"jsonrpc":"2.0","id":'$id',"result":{"protocolVersion":1}}' ;;
	*'"session/new"'*) echo '{"jsonrpc":"2.0","id":'$id',"result":{"sessionId":"s"}}' ;;
	*'"session/prompt"'*)
		while read -r said; do printf '%s\n' "$said"; done <"$1"
		read -r answer
		case $answer in *'"yes"'*) text=approved ;; *) text=denied ;; esac
		echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'$text'"}}}}'
		echo '{"jsonrpc":"2.0","id":'$id',"result":{"stopReason":"end_turn"}}' ;;
	esac
done`

// acpCall returns the lines of a call that is described by each of the updates, the last of which
// is the request for permission.
func acpCall(updates ...string) string {
	var lines strings.Builder
	for _, update := range updates[:len(updates)-1] {
		fmt.Fprintf(&lines, `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call_update","toolCallId":"c",%s}}}`+"\n", update)
	}
	fmt.Fprintf(&lines, `{"jsonrpc":"2.0","id":"q","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c",%s},`+
		`"options":[{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}}`+"\n", updates[len(updates)-1])
	return lines.String()
}

func TestAnACPCallIsJudgedByAllThatItSaid(t *testing.T) {
	p := harness.Parallel(t)
	p.WriteFile(".git/config", "")
	p.WriteFile("sub/a.txt", "")
	for link, target := range map[string]string{"out": p.Home, "dangling": p.Home + "/new.txt", "settings": ".git/config", "inside": "sub"} {
		if err := os.Symlink(target, p.Path(link)); err != nil {
			t.Skip(err)
		}
	}
	command := harness.JSON(t, []string{"sh", p.WriteFile(p.Home+"/agent.sh", acpScript), p.Home + "/call"})
	p.Entries(fmt.Sprintf(`{"alias": "editor", "providerType": "acp", "access": "edit", "command": %s}`, command),
		fmt.Sprintf(`{"alias": "reader", "providerType": "acp", "command": %s}`, command))
	s := p.Serve()

	at := func(kind string, paths ...string) string {
		return fmt.Sprintf(`"kind":%q,"locations":[{"path":"%s"}]`, kind, strings.Join(paths, `"},{"path":"`))
	}
	const byID = `"status":"pending"`
	for _, c := range []struct {
		agent, want string
		updates     []string
	}{
		{"editor", "approved", []string{at("edit", "inside/new.txt", "b.txt"), byID}},
		{"reader", "approved", []string{`"kind":"search","rawInput":{"pattern":"/api/users","path":"sub"}`}},
		{"editor", "denied", []string{at("edit", "out/new.txt")}},
		{"editor", "denied", []string{at("edit", "dangling")}},
		{"editor", "denied", []string{at("edit", "settings")}},
		{"editor", "denied", []string{at("edit", "out/../new.txt")}},
		{"reader", "denied", []string{at("read", "out/agent.sh")}},
		{"editor", "denied", []string{at("edit", "a", ".git/config"), byID}},
		{"editor", "denied", []string{at("edit", "a"), at("edit", "../outside.txt"), byID}},
		{"reader", "denied", []string{at("read", "a"), at("edit", "a")}},
		{"editor", "denied", []string{at("move", "a") + `,"rawInput":{"source":"a","destination":"../b"}`}},
		{"reader", "denied", []string{fmt.Sprintf(`"kind":"search","rawInput":{"pattern":"TODO","path":%q}`, p.Home)}},
	} {
		p.WriteFile(p.Home+"/call", acpCall(c.updates...))
		result := s.Ask(c.agent, "Go")
		harness.Equal(t, fmt.Sprint(c.agent, c.updates), []any{result.Answer, len(result.Denied) > 0}, []any{c.want, c.want == "denied"})
	}
	harness.Contains(t, s.Ask("reader", "Go").Text, "resourceDirs")
}

// specAgent makes "helper" an ACP agent that logs each line that it reads, and answers it by the first
// of the cases that matches. In those, reply, refuse and update write a message. It returns the log.
func specAgent(p *harness.Project, keys, cases string) func() string {
	script := p.WriteFile(p.Home+"/agent.sh", `
trap '' TERM # so that it reads all that it was sent
reply() { echo '{"jsonrpc":"2.0","id":'$id',"result":'"$1"'}'; }
refuse() { echo '{"jsonrpc":"2.0","id":'$id',"error":{"code":'$1',"message":"'"$2"'"}}'; }
update() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk",'"$1"'}}}'; }
while read -r line; do
	printf '%s\n' "$line" >>"$HOME/log"
	case $line in *'"id":'*) id=${line#*'"id":'}; id=${id%%,*} ;; esac
	case $line in
	`+cases+`
	*'"initialize"'*) reply '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}' ;;
	*'"session/new"'*) reply '{"sessionId":"s"}' ;;
	*'"session/prompt"'*) update '"content":{"type":"text","text":"Hello."}'; reply '{"stopReason":"end_turn"}' ;;
	esac
done`)
	p.WriteFile(p.Home+"/log", "")
	p.Entries(fmt.Sprintf(`{"alias": "helper", "providerType": "acp", "command": ["sh", %q]%s}`, script, keys))
	return func() string { return p.ReadFile(p.Home + "/log") }
}

func TestACPSignsInWithoutABrowser(t *testing.T) {
	const greeting = `*'"initialize"'*) reply '{"protocolVersion":1,"authMethods":[{"id":"oauth","name":"Log in","description":"Opens a page"}%s]}' ;;
		*'"authenticate"'*) signed=yes; reply '{}' ;;
		*'"session/new"'*) if [ "$signed" ]; then reply '{"sessionId":"s"}'; else refuse -32000 'Run acme login first'; fi ;;`
	p := harness.Parallel(t)
	log := specAgent(p, "", fmt.Sprintf(greeting, ""))
	p.Serve().Call("helper", args{"prompt": "Hi"}).Fails(t, "Run acme login first", "Opens a page")
	harness.Lacks(t, log(), "authenticate")

	log = specAgent(p, "", fmt.Sprintf(greeting, `,{"id":"api-key","name":"Sign in with an API key"}`))
	p.Serve().Ask("helper", "Hi")
	harness.Contains(t, log(), `"methodId":"api-key"`)
}

func TestACPReplaysASessionThatTheAgentHasLost(t *testing.T) {
	p := harness.Parallel(t)
	log := specAgent(p, `, "systemPrompt": "Be brief."`, `*'"session/load"'*) refuse -32002 'Resource not found' ;;`)
	s := p.Serve()
	s.Call("helper", args{"prompt": "Second.", "sessionId": s.Ask("helper", "First.").SessionID}).OK(t)
	_, afterLoad, _ := strings.Cut(log(), "session/load")
	harness.Contains(t, afterLoad, "Be brief.", "First.", "Hello.", "Second.")
}

func TestACPKeepsAllThatAnAgentSays(t *testing.T) {
	p := harness.Parallel(t)
	specAgent(p, `, "access": "full"`, `*'"session/prompt"'*)
		echo '{"jsonrpc":"2.0","id":"q","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c","kind":"execute"},"options":[{"optionId":"y","kind":"allow_always"}]}}'
		read -r answer
		update '"messageId":"1","content":{"type":"text","text":"One."}'
		update '"messageId":"2","content":{"type":"text","text":"Two."}'
		update '"messageId":"2","content":{"type":"resource","resource":{"uri":"file:///a.go","text":"package a"}}'
		reply '{"stopReason":"refusal"}' ;;`)
	result := p.Serve().Call("helper", args{"prompt": "Hi"}).Fails(t, "refusal")
	harness.Equal(t, "answer", result.Answer, "One.\n\nTwo.\nfile:///a.go\npackage a")
	harness.Equal(t, "denials", len(result.Denied), 1)
}

func TestACPKeepsToWhatAnAgentCanDo(t *testing.T) {
	p := harness.Parallel(t)
	log := specAgent(p, `, "mcpConfig": {"docs": {"type": "http", "url": "http://127.0.0.1:1/mcp"}}`, "")
	p.Serve().Call("helper", args{"prompt": "Hi"}).Fails(t, "no http MCP server", `"docs"`)
	harness.Lacks(t, log(), "session/new")

	specAgent(p, "", `*'"initialize"'*) reply '{"protocolVersion":7}' ;;`)
	p.Serve().Call("helper", args{"prompt": "Hi"}).Fails(t, "version 7")

	log = specAgent(p, "", `*'"session/prompt"'*) ;; *'"session/cancel"'*) reply '{"stopReason":"cancelled"}' ;;`)
	s := p.Serve()
	held := s.Call("helper", args{"prompt": "Hi", "background": true})
	harness.Eventually(t, "the prompt arrives", func() bool { return strings.Contains(log(), "session/prompt") })
	harness.Equal(t, "status", s.Call("job", harness.Action("cancel", held.RunID)).Status, "cancelled")
	harness.Contains(t, log(), "session/cancel")
}
