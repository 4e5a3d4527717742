//go:build real

package web_test

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// A site is a project with its page open in a browser. Its agents run their prompts' last lines as
// shell scripts.
type site struct {
	*harness.Project
	*browser
	// address is where the page is, and entrance the address that it printed.
	address, entrance string
}

const shellAgent = `"command": "agent", "providerType": "custom"`

func newProject(t *testing.T, config string) *harness.Project {
	p := harness.New(t)
	p.Env["PATH"] += ":/usr/bin:/bin"
	agent := p.WriteFile(filepath.Join(p.Bin, "agent"), "#!/bin/sh\n[ $# = 0 ] || exit 0\ngrep '^\\$ ' | tail -n 1 | cut -c3- | sh -e\n")
	p.Exec("", "/bin/chmod", "+x", agent).OK(t)
	p.Config(config)
	p.WriteFile("a.txt", "one\ntwo\n")
	p.Git("init")
	p.Git("config", "user.name", "test")
	p.Git("config", "user.email", "test@example.com")
	p.Git("add", ".")
	p.Git("commit", "-m", "Start")
	return p
}

func serve(t *testing.T, p *harness.Project) (address, entrance string) {
	entrance = strings.TrimSpace(p.Start("ui", "--no-open").ReadLine())
	address, _, hasToken := strings.Cut(entrance, "/?token=")
	if !hasToken {
		t.Fatalf("ui printed %q", entrance)
	}
	return address, entrance
}

func openSite(t *testing.T, p *harness.Project) site {
	s := site{Project: p, browser: startBrowser(t)}
	s.address, s.entrance = serve(t, p)
	s.open(s.entrance)
	return s
}

func (s site) visit(path string) { s.open(s.address + path) }

// relay forwards a port to the page, and returns a function that cuts or restores the connection.
func (s *site) relay() (connect func(bool)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = listener.Close() })
	target := strings.TrimPrefix(s.address, "http://")
	s.address = "http://" + listener.Addr().String()
	var mu sync.Mutex
	var open []net.Conn
	connected := true
	go func() {
		for {
			from, err := listener.Accept()
			if err != nil {
				return
			}
			mu.Lock()
			if to, err := net.Dial("tcp", target); err == nil && connected {
				open = append(open, from, to)
				go func() { _, _ = io.Copy(to, from) }()
				go func() { _, _ = io.Copy(from, to) }()
			} else {
				_ = from.Close()
			}
			mu.Unlock()
		}
	}()
	return func(on bool) {
		mu.Lock()
		defer mu.Unlock()
		connected = on
		for _, conn := range open {
			_ = conn.Close()
		}
	}
}

func TestOnlyItsOwnBrowserGetsIn(t *testing.T) {
	p := newProject(t, `{"tools": [{"alias": "helper", `+shellAgent+`}]}`)
	address, entrance := serve(t, p)
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	form := url.Values{"agent": {"helper"}, "prompt": {"$ touch ran"}}.Encode()
	send := func(method, target string, headers ...string) (int, http.Header) {
		request, _ := http.NewRequest(method, target, strings.NewReader(form))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		request.Host = request.Header.Get("Host")
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode, response.Header
	}
	_, admitted := send("GET", entrance)
	harness.Contains(t, admitted.Get("Set-Cookie"), "HttpOnly", "SameSite=Strict")
	harness.Contains(t, admitted.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	cookie, _, _ := strings.Cut(admitted.Get("Set-Cookie"), ";")

	for name, test := range map[string]struct {
		method, path string
		headers      []string
		want         int
	}{
		"with the cookie": {"GET", "/", []string{"Cookie", cookie}, 200},
		"no cookie":       {"GET", "/", nil, 401},
		"a wrong token":   {"GET", "/?token=guess", nil, 401},
		"a wrong cookie":  {"POST", "/runs", []string{"Cookie", cookie + "x"}, 401},
		"another host":    {"GET", "/", []string{"Cookie", cookie, "Host", "rebound.example"}, 403},
		"another origin":  {"POST", "/runs", []string{"Cookie", cookie, "Origin", "http://127.0.0.1:1"}, 403},
		"a hidden origin": {"POST", "/runs", []string{"Cookie", cookie, "Origin", "null"}, 403},
		"another port":    {"GET", "/", []string{"Cookie", cookie, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script"}, 403},
		"a run by GET":    {"GET", "/runs?" + form, []string{"Cookie", cookie}, 200},
		"an undo by GET":  {"GET", "/changes/run-x/undo", []string{"Cookie", cookie}, 404},
	} {
		if got, _ := send(test.method, address+test.path, test.headers...); got != test.want {
			t.Errorf("%s: the status is %d, and should be %d", name, got, test.want)
		}
	}
	harness.Contains(t, p.Run("runs").OK(t).Stdout, "No runs")
	harness.Contains(t, p.Run("ui", "--listen", "0.0.0.0:0").Stderr, "loopback only")
}
