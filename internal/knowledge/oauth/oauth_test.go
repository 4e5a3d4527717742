package oauth_test

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/hosted"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/oauth"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

type fixture struct {
	*testing.T
	server   *sources.Server
	auth     *sources.OAuth
	config   config.Source
	stateDir string
}

func eachService(t *testing.T, test func(fixture)) {
	seed := sources.Seed{Title: "Plan"}
	run := func(t *testing.T, server *sources.Server, auth *sources.OAuth) {
		c := server.Source
		c.Token, c.ClientID, c.ClientSecret = "", sources.ClientID, sources.ClientSecret
		test(fixture{t, server, auth, c, t.TempDir()})
	}
	t.Run("ticktick", func(t *testing.T) {
		fake := sources.NewTickTick(t, seed)
		run(t, fake.Server, fake.OAuth)
	})
	t.Run("google", func(t *testing.T) {
		fake := sources.NewGoogle(t, seed)
		run(t, fake.Server, fake.OAuth)
	})
}

func (f fixture) account() *oauth.Account {
	return sources.Must(hosted.Account(f.config, f.stateDir))
}

func (f fixture) list() error {
	return sources.Must(hosted.New(f.config, f.stateDir)).List(f.Context(), func(source.Item) error { return nil })
}

func (f fixture) file() string {
	return sources.Must(filepath.Glob(filepath.Join(f.stateDir, "logins", "*.json")))[0]
}

func (f fixture) visit(address string) int {
	res, err := http.Get(address)
	if err != nil {
		f.Error(err)
		return 0
	}
	defer res.Body.Close()
	return res.StatusCode
}

// login signs in, on any free port, with browser standing in for the person.
func (f fixture) login(browser func(oauth.Prompt)) error {
	provider := f.account().Provider()
	provider.Port = 0
	var browsing sync.WaitGroup
	defer browsing.Wait()
	return oauth.New(f.config, provider, f.stateDir).Login(f.Context(), 0, func(p oauth.Prompt) { browsing.Go(func() { browser(p) }) })
}

func (f fixture) signIn() {
	f.Helper()
	if err := f.login(func(p oauth.Prompt) { f.visit(p.URL) }); err != nil {
		f.Fatal(err)
	}
}

func TestLoginToLogout(t *testing.T) {
	eachService(t, func(f fixture) {
		sources.WantError(f, f.list(), "not signed in", "kb auth login "+f.config.Name)
		err := f.login(func(p oauth.Prompt) {
			if status := f.visit(p.Redirect + "?code=other&state=other"); status != http.StatusBadRequest {
				f.Errorf("another sign-in's answer got %d", status)
			}
			f.visit(p.URL)
		})
		if err := errors.Join(err, f.list()); err != nil {
			f.Fatal(err)
		}
		if mode := sources.Must(os.Stat(f.file())).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
			f.Errorf("mode = %o", mode)
		}
		if err := f.account().Logout(f.Context()); err != nil || !errors.Is(f.list(), oauth.ErrSignedOut) {
			f.Errorf("Logout = %v, and then List = %v", err, f.list())
		}
	})
}

func TestRefreshesOnceForAllWhoAsk(t *testing.T) {
	eachService(t, func(f fixture) {
		f.auth.Lifetime = 1
		f.signIn()
		f.server.Do(func() { f.auth.Lifetime = 3600 })
		// The server that refreshes need not have the variables that the login had.
		f.config.ClientSecret = "${UNSET_SECRET}"
		for round, cause := range []string{"is about to expire", "was refused"} {
			var callers sync.WaitGroup
			for range 5 {
				callers.Go(func() {
					if err := f.list(); err != nil {
						f.Errorf("when the token %s: %v", cause, err)
					}
				})
			}
			callers.Wait()
			if grants := len(f.server.Requests("POST")); grants != round+2 {
				f.Errorf("%d grants after the token %s, want %d", grants, cause, round+2)
			}
			f.server.ExpireToken()
		}
		f.server.Do(func() { f.auth.Refresh = "" })
		sources.WantError(f, f.list(), "401", "revoked", "invalid_grant", "kb auth login")
	})
}

func TestLoginIsBoundToItsEndpoint(t *testing.T) {
	eachService(t, func(f fixture) {
		f.signIn()
		original := f.file()
		elsewhere := sources.NewGoogle(f)
		f.config.BaseURL = elsewhere.URL
		sources.WantError(f, f.list(), "not signed in")

		// A login that has been copied into the other endpoint's place is not sent there either.
		_ = f.account().Logout(f.Context())
		for _, lock := range sources.Must(filepath.Glob(filepath.Join(f.stateDir, "logins", "*.lock"))) {
			if err := os.WriteFile(strings.TrimSuffix(lock, ".lock"), sources.Must(os.ReadFile(original)), 0o600); err != nil {
				f.Fatal(err)
			}
		}
		sources.WantError(f, f.list(), "is a login for "+f.server.URL)
		if sent := elsewhere.Requests(""); len(sent) > 0 {
			f.Errorf("the other endpoint got %s", sent[0].URL)
		}
	})
}

func TestUnreadableFiles(t *testing.T) {
	eachService(t, func(f fixture) {
		f.signIn()
		for content, cause := range map[string]string{`{"version":2,"accessToken":{}}`: "upgrade", `{"accessToken":"s3cret`: "damaged"} {
			if err := os.WriteFile(f.file(), []byte(content), 0o600); err != nil {
				f.Fatal(err)
			}
			sources.WantError(f, f.list(), cause)
		}
	})
}

func TestFailedLogins(t *testing.T) {
	eachService(t, func(f fixture) {
		sources.WantError(f, f.login(func(p oauth.Prompt) {
			f.visit(p.Redirect + "?error=access_denied&state=" + sources.Must(url.Parse(p.URL)).Query().Get("state"))
		}), "refused (access_denied)")

		taken := sources.Must(net.Listen("tcp", "127.0.0.1:0"))
		defer taken.Close()
		sources.WantError(f, f.account().Login(f.Context(), taken.Addr().(*net.TCPAddr).Port, nil), "--port")

		f.config.ClientSecret = "wrong-s3cret"
		sources.WantError(f, f.login(func(p oauth.Prompt) { f.visit(p.URL) }), "invalid_client", "check clientId and clientSecret")
		f.config.ClientID = ""
		sources.WantError(f, f.login(nil), "register an OAuth app")
		sources.WantError(f, f.list(), "not signed in")
	})
}
