package hosted

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
)

func driveConfig(baseURL string) string {
	return fmt.Sprintf(`{"knowledge": {"sources": [
		{"name": "drive", "type": "google", "baseUrl": %q, "clientId": %q, "clientSecret": "${APP_SECRET}"},
		{"name": "gh", "type": "github", "repos": ["acme/api"], "baseUrl": %[1]q, "token": "${GITHUB_TOKEN}"}]}}`, baseURL, sources.ClientID)
}

// signIn plays the person who opens the printed address, and returns all that the command printed.
func signIn(t *testing.T, p *harness.Project, fake *sources.Google) string {
	t.Helper()
	login := p.Start("kb", "auth", "login", "drive", "--no-browser")
	var printed, line string
	for !strings.HasPrefix(line, "Signed in") {
		line = login.ReadLine()
		if printed += line + "\n"; strings.HasPrefix(line, fake.URL+"/") {
			res, err := http.Get(line)
			if err != nil {
				t.Fatal(err)
			}
			_ = res.Body.Close()
		}
	}
	if code := login.Wait(); code != 0 {
		t.Fatalf("login exited with %d", code)
	}
	return printed + login.Stderr()
}

func TestLoginRefreshAndLogout(t *testing.T) {
	fake := sources.NewGoogle(t, sources.Seed{Title: "Hiring plan", Content: "Two engineers in spring."})
	p := harness.New(t)
	p.Config(driveConfig(fake.URL))
	var outputs []string
	run := func(wantCode int, phrase string, args ...string) {
		t.Helper()
		out := p.Run(append([]string{"kb"}, args...)...)
		if outputs = append(outputs, out.Stdout, out.Stderr); out.Code != wantCode {
			t.Errorf("kb %q exited with %d: %s", args, out.Code, out.Stderr)
		}
		harness.Contains(t, out.Stdout+out.Stderr, phrase)
	}

	run(1, "kb auth login drive", "get", "drive:f1")
	run(1, "APP_SECRET", "auth", "login", "drive")
	run(1, `takes a "token"`, "auth", "login", "gh")
	run(1, "the choices are: drive, gh", "auth", "login", "driev")
	p.Env["APP_SECRET"] = sources.ClientSecret
	outputs = append(outputs, signIn(t, p, fake))
	delete(p.Env, "APP_SECRET")

	var statuses []struct {
		Name, Method string
		Ready        bool
	}
	p.Run("kb", "auth", "status", "--json").OK(t).Decode(t, &statuses)
	if got := fmt.Sprint(statuses); got != "[{drive login true} {gh token false}]" {
		t.Errorf("statuses = %s", got)
	}
	run(0, "GITHUB_TOKEN", "auth", "status")
	fake.ExpireToken()
	run(0, "drive:f1", "find", "engineers", "--project", "drive")

	elsewhere := sources.NewGoogle(t)
	p.Config(driveConfig(elsewhere.URL))
	run(1, "not signed in", "get", "drive:f1")
	if sent := elsewhere.Requests(""); len(sent) > 0 {
		t.Errorf("another endpoint got %s", sent[0].URL)
	}
	p.Config(driveConfig(fake.URL))

	p.Approve()
	p.Env["AGENT_FACTORY_PARENT"] = "1 2 full"
	run(1, "only a person", "auth", "logout", "drive")
	delete(p.Env, "AGENT_FACTORY_PARENT")
	run(0, "Deleted the login", "auth", "logout", "drive")
	run(0, "was not signed in", "auth", "logout", "drive")
	run(1, "not signed in", "get", "drive:f1")
	wantNoSecret(t, outputs, p.Home)
}
