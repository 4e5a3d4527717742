package providers

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// peer plays the process at the other end of a link.
type peer struct {
	in  *bufio.Scanner
	out io.WriteCloser
}

func (p peer) say(format string, args ...any) { fmt.Fprintf(p.out, format+"\n", args...) }

// openLink links to a process that hands each line it gets to answer.
func openLink(t *testing.T, provider *Provider, answer func(p peer, line string)) (link *Link, kill func()) {
	fromLink, stdin := io.Pipe()
	stdout, toLink := io.Pipe()
	p := peer{bufio.NewScanner(fromLink), toLink}
	go func() {
		for p.in.Scan() {
			answer(p, p.in.Text())
		}
	}()
	kill = func() { _, _ = fromLink.Close(), toLink.Close() }
	t.Cleanup(kill)
	link, _ = turnOf(t, provider, request{Dir: "/project"}).NewLink(Host{})
	if err := errors.Join(link.Open(t.Context(), nil, stdin, stdout), link.Prepare(t.Context())); err != nil {
		t.Fatal(err)
	}
	return link, kill
}

func linkTurn(t *testing.T, link *Link, req request) (outcome, error) {
	req.Dir = cmp.Or(req.Dir, "/project")
	r := turnOf(t, link.template.provider, req).Record(Host{}, nil, nil)
	err := link.Turn(t.Context(), r)
	return outcomeOf(r.Result(nil)), err
}

// acpAgent answers all but prompts by itself.
func acpAgent(loads bool, prompted func(p peer, line string) (reply string)) func(peer, string) {
	return func(p peer, line string) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		transcript.Parse([]byte(line), &request)
		reply := `"result":{"sessionId":"s1"}`
		switch request.Method {
		case "initialize":
			p.say("a banner that is not JSON")
			reply = fmt.Sprintf(`"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":%v}}`, loads)
		case "session/load":
			p.chunk("replayed history")
		case "session/prompt":
			reply = prompted(p, line)
		}
		p.say(`{"jsonrpc":"2.0","id":%s,%s}`, request.ID, reply)
	}
}

const endTurn = `"result":{"stopReason":"end_turn","usage":{"inputTokens":3,"outputTokens":2,"totalTokens":5}}`

func (p peer) chunk(text string) {
	p.say(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s1","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%s}}}}`, quote(text))
}

func echoPrompt(p peer, line string) string {
	p.chunk(line)
	return endTurn
}

func TestACPConversations(t *testing.T) {
	provider := bind(t, "agent", entry{ProviderType: config.ProviderACP, SystemPrompt: "You are Quill"}, Setting{})

	loading, _ := openLink(t, provider, acpAgent(true, echoPrompt))
	first, _ := linkTurn(t, loading, request{Prompt: "one"})
	second, _ := linkTurn(t, loading, request{Prompt: "/two", Session: first.Session})
	contains(t, first.Answer, `You are Quill\n\none`)
	contains(t, second.Answer, `"Message:\n/two"`)
	if !strings.HasPrefix(first.Session, "s1") || strings.Contains(second.Answer, "replayed") || second.Usage != (used(3, 2, 0)) {
		t.Errorf("first %+v\nsecond %+v", first, second)
	}

	forgetful, _ := openLink(t, provider, acpAgent(false, echoPrompt))
	replayed, _ := linkTurn(t, forgetful, request{Prompt: "two", History: []agent.Exchange{{Prompt: "apricot", Answer: "noted"}}})
	if contains(t, replayed.Answer, "You are Quill", "apricot"); replayed.Session != "" {
		t.Errorf("session %q could not be loaded again", replayed.Session)
	}
}

func TestACPPermissionsFollowAccess(t *testing.T) {
	for _, test := range []struct {
		access           agent.Access
		kind, path, want string
	}{
		{agent.ReadOnly, "read", "a.go", "yes"},
		{agent.ReadOnly, "read", "../a.go", "no"},
		{agent.ReadOnly, "edit", "a.go", "no"},
		{agent.ReadOnly, "switch_mode", "", "no"},
		{agent.Edit, "edit", "a.go", "yes"},
		{agent.Edit, "edit", "", "no"},
		{agent.Edit, "delete", "sub/../.git/config", "no"},
		{agent.Edit, "execute", "", "no"},
		{agent.Full, "execute", "", "yes"},
	} {
		provider := bind(t, "agent", entry{ProviderType: config.ProviderACP, Access: test.access}, Setting{})
		link, _ := openLink(t, provider, acpAgent(false, func(p peer, _ string) string {
			p.say(`{"jsonrpc":"2.0","id":"q","method":"session/request_permission","params":{"toolCall":{"toolCallId":"c","kind":%q,"locations":[{"path":%q}]},`+
				`"options":[{"optionId":"always","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}}`, test.kind, test.path)
			p.in.Scan()
			return echoPrompt(p, p.in.Text())
		}))
		out, _ := linkTurn(t, link, request{})
		if !strings.Contains(out.Answer, `"optionId":"`+test.want+`"`) || (len(out.Denied) == 1) != (test.want == "no") {
			t.Errorf("%+v: answered %s, denied %v", test, out.Answer, out.Denied)
		}
	}
}

func TestACPSurvivesABurstAndReportsAnError(t *testing.T) {
	link, _ := openLink(t, bind(t, "gemini", entry{}, Setting{}), acpAgent(true, func(p peer, _ string) string {
		for range 5000 {
			p.chunk("x")
		}
		return `"error":{"code":429,"message":"slow down"}`
	}))
	if out, _ := linkTurn(t, link, request{}); len(out.Answer) != 5000 || out.Failure.Cause != agent.CauseRateLimit {
		t.Errorf("%d bytes, failure %+v", len(out.Answer), out.Failure)
	}
}

// streamAgent answers all but prompts by itself.
func streamAgent(prompted func(peer)) func(peer, string) {
	return func(p peer, line string) {
		switch {
		case strings.Contains(line, "control_request"):
			p.say(`{"type":"control_response"}`)
		case strings.Contains(line, "/clear"):
			p.say(`{"type":"result","session_id":"s1"}`)
		default:
			prompted(p)
		}
	}
}

func TestLinkSaysWhetherATurnWasSent(t *testing.T) {
	dyingStream := streamAgent(func(p peer) {
		p.say(`{"type":"assistant","message":{"content":[{"type":"text","text":"half"}]}}`)
		p.out.Close()
	})
	dying := acpAgent(true, func(p peer, _ string) string {
		p.chunk("half")
		p.out.Close()
		return endTurn
	})
	for cli, process := range map[string]func(peer, string){"claude": dyingStream, "gemini": dying} {
		link, _ := openLink(t, bind(t, cli, entry{}, Setting{}), process)
		if out, err := linkTurn(t, link, request{Prompt: "hi"}); err == nil || errors.Is(err, ErrNotSent) || out.Answer != "half" || out.Failure == nil {
			t.Errorf("%s died in the turn: %v, %+v", cli, err, out)
		}
		link, kill := openLink(t, bind(t, cli, entry{}, Setting{}), process)
		kill()
		if _, err := linkTurn(t, link, request{Prompt: "hi"}); !errors.Is(err, ErrNotSent) {
			t.Errorf("%s died before the turn: %v", cli, err)
		}
	}
}

func TestLinkRefusesAProgramThatTakesTheGreetingForAPrompt(t *testing.T) {
	stdout, toLink := io.Pipe()
	defer toLink.Close()
	provider := bind(t, "claude", entry{}, Setting{})
	link, _ := turnOf(t, provider, request{}).NewLink(Host{})
	stdin := transcript.WriterFunc(func([]byte) { fmt.Fprintln(toLink, `{"type":"result","result":"Hello","session_id":"s1"}`) })
	if err := link.Open(t.Context(), nil, stdin, stdout); err == nil {
		t.Error("a result was taken for the answer to a control request")
	}
}

func TestLinkHearsAResultTooLongToHold(t *testing.T) {
	piece := strings.Repeat("語\"\\\x7f.", 1000)
	answer := strings.Repeat(piece, transcript.MaxLine/len(piece)+1)
	for _, streamed := range []bool{true, false} {
		link, _ := openLink(t, bind(t, "claude", entry{}, Setting{}), streamAgent(func(p peer) {
			for i := 0; streamed && i < len(answer); i += len(piece) {
				p.say(`{"type":"stream_event","event":{"delta":{"text":%s}}}`, quote(piece))
			}
			p.say(`{"result":%s,"usage":{"output_tokens":2},"type":"result"}`, quote(answer))
			p.out.Close()
		}))
		out, err := linkTurn(t, link, request{Prompt: "hi"})
		whole := out.Answer == answer
		if err != nil || out.Failure != nil || out.Usage.OutputTokens != 2 || whole != streamed {
			t.Errorf("streamed %v: %v, %v, %+v, %d bytes", streamed, err, out.Failure, out.Usage, len(out.Answer))
		}
	}
}

func TestACPDoesNotTakeABrokenPipeForTheAgentsAnswer(t *testing.T) {
	stdout, toLink := io.Pipe()
	defer toLink.Close()
	fromLink, stdin := io.Pipe()
	fromLink.Close()
	provider := bind(t, "agent", entry{ProviderType: config.ProviderACP}, Setting{})
	link, greeting := turnOf(t, provider, request{}).NewLink(Host{})
	fmt.Fprint(link.Stderr(), "unknown option")
	if err := link.Open(t.Context(), nil, stdin, stdout); err == nil {
		t.Fatal("the link opened")
	}
	contains(t, outcomeOf(greeting.Result(new(2))).Failure.Message, "unknown option")
}

func TestAPanicWhileDecodingFailsOnlyItsTurn(t *testing.T) {
	stream := streamAgent(func(p peer) { p.say(`{"type":"assistant","message":{"content":[{"type":"text","text":"boom"}]}}`) })
	for cli, process := range map[string]func(peer, string){"claude": stream, "gemini": acpAgent(true, echoPrompt)} {
		p := bind(t, cli, entry{}, Setting{})
		link, _ := openLink(t, p, process)
		ctx, stop := context.WithCancel(t.Context())
		r := turnOf(t, p, request{Prompt: "hi"}).Record(Host{}, func(e agent.Event) {
			if e.Kind == agent.KindText {
				panic("a bug")
			}
		}, stop)
		_ = link.Turn(ctx, r)
		_, err := r.Result(nil)
		contains(t, fmt.Sprint(err), "internal error", "a bug")
		if ctx.Err() == nil {
			t.Errorf("%s was not stopped", cli)
		}
	}
}
