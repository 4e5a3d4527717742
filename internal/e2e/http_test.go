package e2e_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

const testToken = "chosen-token"

// rawHTTP is a client that sends requests as they are given, and nothing else.
type rawHTTP struct {
	t                      *testing.T
	url, protocol, session string
}

func startHTTP(t *testing.T, p *harness.Project) string {
	t.Helper()
	p.Env["AGENT_FACTORY_TOKEN"] = testToken
	_, url := serveHTTP(t, p)
	return url
}

// connectRaw shakes hands if the protocol does.
func connectRaw(t *testing.T, url, protocol string) rawHTTP {
	t.Helper()
	c := rawHTTP{t: t, url: url, protocol: protocol}
	if protocol != harness.NewProtocol {
		_, header, _ := c.exchange(http.MethodPost, strings.Replace(initialize, "2025-06-18", protocol, 1))
		c.session = header.Get("Mcp-Session-Id")
		c.exchange(http.MethodPost, initialized)
	}
	return c
}

func (c rawHTTP) send(ctx context.Context, method, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {c.protocol}, "Mcp-Session-Id": {c.session}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"helper"},
	}
	return harness.Bearer(testToken).RoundTrip(req)
}

func (c rawHTTP) exchange(method, body string) (status int, header http.Header, reply string) {
	c.t.Helper()
	resp, err := c.send(c.t.Context(), method, body)
	if err != nil {
		c.t.Fatal(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	return resp.StatusCode, resp.Header, string(data)
}

// askMeanwhile calls the agent "helper" in the background, and goes away when ctx ends.
func (c rawHTTP) askMeanwhile(ctx context.Context, prompt string) {
	call := rawCall(c.t, c.protocol, 2, "helper", args{"prompt": prompt})
	go func() {
		if resp, err := c.send(ctx, http.MethodPost, call); err == nil {
			_, _ = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		}
	}()
}

func TestTheCallsOfVanishedClientsEnd(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.Fake("fake", fakecli.Behaviour{Stdout: "ok", Rules: []fakecli.Rule{{If: "Hang", Then: fakecli.Behaviour{Hang: true}}}})
	p.Config(`{"limits": {"concurrency": 1}, "tools": [{"alias": "helper", "command": "fake", "providerType": "custom"}]}`)
	url := startHTTP(t, p)
	observer := harness.ConnectHTTP(t, url, testToken, harness.Options{})
	awaitRunning := func(n int) {
		harness.Eventually(t, fmt.Sprintf("%d calls are running or queued", n), func() bool {
			return strings.Count(observer.Call("job", args{"action": "list"}).Text, "helper running") == n
		})
	}

	first, vanishFirst := context.WithCancel(t.Context())
	defer vanishFirst()
	connectRaw(t, url, "2025-06-18").askMeanwhile(first, "Hang")
	pid := fake.Await(1).PID
	queued, vanishQueued := context.WithCancel(t.Context())
	defer vanishQueued()
	for range 49 {
		connectRaw(t, url, "2025-06-18").askMeanwhile(queued, "Hang")
	}
	awaitRunning(50)
	vanishQueued()
	awaitRunning(1)
	vanishFirst()
	harness.AwaitGone(t, pid)
	harness.Equal(t, "a new client's answer", observer.Ask("helper", "Hi").Answer, "ok")
	harness.Equal(t, "runs that started", len(fake.Calls()), 2)

	leaving := connectRaw(t, url, "2025-06-18")
	leaving.askMeanwhile(t.Context(), "Hang")
	pid = fake.Await(3).PID
	leaving.exchange(http.MethodDelete, "")
	harness.AwaitGone(t, pid)
}

func TestAStalledRequestIsDropped(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Hold: true, Stdout: "ok"}, "")
	url := startHTTP(t, p)
	slowCall := harness.ConnectHTTP(t, url, testToken, harness.Options{}).Meanwhile("helper", args{"prompt": "Hi"})
	fake.Await(1)
	host := strings.TrimSuffix(strings.TrimPrefix(url, "http://"), "/mcp")
	for _, c := range []struct{ token, want string }{{"wrong", "401"}, {testToken, "400"}} {
		conn, err := net.Dial("tcp", host)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
			"Accept: */*\r\nContent-Length: 100\r\n\r\n{", host, c.token)
		_ = conn.SetReadDeadline(time.Now().Add(harness.Patience))
		reply, err := io.ReadAll(conn)
		if err != nil {
			t.Fatalf("the connection stayed open: %v", err)
		}
		harness.Contains(t, string(reply), "HTTP/1.1 "+c.want)
	}
	fake.Release()
	if result := <-slowCall; result.IsError || result.Status == "cancelled" {
		t.Errorf("the limit on reading a request ended a slow call: %s", result.Text)
	}
}

func TestAbandonedSessionsMakeRoomForNewOnes(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Hold: true, Stdout: "ok"}, "")
	url := startHTTP(t, p)
	const protocol = "2025-06-18"
	busy := connectRaw(t, url, protocol)
	busy.askMeanwhile(t.Context(), "Hi")
	fake.Await(1)
	active, abandoned := connectRaw(t, url, protocol), connectRaw(t, url, protocol)
	status := func(c rawHTTP) int {
		code, _, _ := c.exchange(http.MethodPost, rawRequest(t, protocol, 3, "ping", args{}))
		return code
	}
	for range 6 {
		for range 100 {
			connectRaw(t, url, protocol)
		}
		status(active)
	}
	harness.Equal(t, "busy, active and abandoned", []int{status(busy), status(active), status(abandoned)}, []int{200, 200, 404})
}

func TestASilentHTTPCallGetsHeadersAndKeepAlives(t *testing.T) {
	for _, protocol := range []string{harness.NewProtocol, "2025-06-18"} {
		t.Run(protocol, func(t *testing.T) {
			p := harness.Parallel(t)
			fake := p.CustomAgent(fakecli.Behaviour{Hold: true, Stdout: "the answer"}, "")
			c := connectRaw(t, startHTTP(t, p), protocol)
			resp, err := c.send(t.Context(), http.MethodPost, rawCall(t, protocol, 2, "helper", args{"prompt": "Hi"}))
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			harness.Equal(t, "headers", []string{resp.Header.Get("Content-Type"), resp.Header.Get("X-Accel-Buffering")}, []string{"text/event-stream", "no"})
			body := bufio.NewReader(resp.Body)
			first, _ := body.ReadString('\n')
			harness.Equal(t, "the first line", first, ": keep-alive\n")
			fake.Release()
			rest, _ := io.ReadAll(body)
			harness.Contains(t, string(rest), "event: message", "the answer")
		})
	}
}

func TestHTTPErrorsKeepTheirStatusAndAreShort(t *testing.T) {
	p := harness.Parallel(t)
	p.Config(`{}`)
	url := startHTTP(t, p)
	harness.ConnectHTTP(t, url, testToken, harness.Options{}).Call("Ping", args{}) // a call that waits for the tools gets 200
	status, _, reply := connectRaw(t, url, harness.NewProtocol).exchange(http.MethodPost, rawCall(t, harness.NewProtocol, 2, "helper", args{}))
	harness.Equal(t, "status for an unknown tool", status, http.StatusBadRequest)
	harness.Contains(t, reply, "-32602")

	huge := strings.Repeat("x", 1<<20)
	for _, protocol := range []string{harness.NewProtocol, "2025-06-18"} {
		c := connectRaw(t, url, protocol)
		for _, request := range []string{rawCall(t, protocol, 2, huge, args{}), rawRequest(t, protocol, 3, huge, args{})} {
			if _, _, reply := c.exchange(http.MethodPost, request); len(reply) > 2000 {
				t.Errorf("%s: %d bytes: %.100s", protocol, len(reply), reply)
			}
		}
	}
}

func TestHTTPServesABatchInTheVersionThatHasThem(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{Sleep: 1500 * time.Millisecond, Stdout: "the answer"}, "")
	const protocol = "2025-03-26"
	batch := "[" + rawCall(t, protocol, 2, "helper", args{"prompt": "Hi"}) + "," + rawCall(t, protocol, 3, "Ping", args{}) + "]"
	_, _, reply := connectRaw(t, startHTTP(t, p), protocol).exchange(http.MethodPost, batch)
	harness.Contains(t, reply, "the answer", "pong")
}
