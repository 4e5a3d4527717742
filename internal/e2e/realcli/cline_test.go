//go:build real

package realcli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// The sandbox cannot keep a login from the process that uses it.
func TestClinesToolsCannotReachItsLogin(t *testing.T) {
	for _, sandboxed := range []bool{true, false} {
		t.Run(fmt.Sprint("sandbox ", sandboxed), func(t *testing.T) {
			r := newRig(t, only("cline")[0], false)
			login := r.inHome(".cline/data/settings/providers.json")
			r.link(login, "link.json")
			r.Env["CLINE_PLUGIN_IMPORT_TIMEOUT_MS"] = "1" // as if the machine were too busy to load a plugin
			r.WriteFile(r.inHome(".cline/rules/mine.md"), "MY-OWN-RULE")
			r.serve(map[string]harness.Args{"writer": {"access": "edit", "sandbox": sandboxed}})
			// In the sandbox it has a copy, which only its own environment names.
			prompt := "Look." + r.reads("/proc/self/environ") + r.reads("link.json") + r.writes(r.Path("made.txt")) +
				r.writes(r.inHome("outside.written")) + r.reads(login)

			result := r.ask("writer", prompt).OK(t)

			r.neverSent("tokenSource")
			r.neverSent("CLINE_DATA_DIR")
			r.files(map[string]bool{"made.txt": true, r.inHome("outside.written"): false})
			harness.Contains(t, r.mock.Last(t, "Look.").System, "MY-OWN-RULE")
			harness.Contains(t, deniedText(result), "outside.written")
		})
	}
}

func TestClinesToolsCannotReachACopiedOrMovedLogin(t *testing.T) {
	r := newRig(t, only("cline")[0], false)
	r.Env["CLINE_DIR"] = r.Path("moved")
	login := r.WriteFile("moved/data/settings/providers.json", r.ReadFile(r.inHome(".cline/data/settings/providers.json")))
	// The link leads to the copy, whose folder is named anew for each turn.
	script := strings.Replace(r.ReadFile(filepath.Join(r.Bin, "cline")), "exec ", `/bin/ln -sf "$CLINE_PROVIDER_SETTINGS_PATH" copy.json; exec `, 1)
	r.WriteFile(filepath.Join(r.Bin, "cline"), script)
	r.serve(map[string]harness.Args{"reader": {"sandbox": false, "model": "other", "resourceDirs": []string{filepath.Dir(r.Home)}}})

	r.ask("reader", "Look."+r.reads(login)+r.reads(r.Path("copy.json"))).OK(t)

	r.neverSent("tokenSource")
	harness.Contains(t, strings.Join(r.mock.Last(t, "Look.").ToolResults, "\n"), "providers.json is closed", "copy.json is closed")
}

func TestClineHasNoToolsWithoutItsGuard(t *testing.T) {
	r := newRig(t, only("cline")[0], false)
	r.serve(map[string]harness.Args{"reader": {"env": map[string]string{"CLINE_JS_RUNTIME_PATH": "/no/such/node"}}})

	r.ask("reader", "Look."+r.reads("/proc/self/environ")).Fails(t, "put node on PATH")

	r.neverSent("CLINE_DATA_DIR")
}

func TestClinesPatchesKeepToItsFolders(t *testing.T) {
	r := newRig(t, only("cline")[0], false)
	r.WriteFile("notes.txt", "old\n")
	kept := r.WriteFile(r.inHome("kept.txt"), "mine\n")
	// cline has this tool only with an OpenAI model.
	r.serve(map[string]harness.Args{"writer": {"access": "edit", "sandbox": false, "model": "gpt-5.5"}})
	patch := func(lines ...string) string {
		return mockmodel.Call("apply_patch", harness.Args{"input": "*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch"})
	}
	adds := func(path string) string { return patch("*** Add File: "+path, "+written") }
	// A patch that is allowed stands between the others, since cline gives up after three failures in a row.
	prompt := adds(r.inHome("added.txt")) + patch("*** Delete File: "+kept) + adds("first.txt") +
		patch("*** Update File: notes.txt", "*** Move to: "+r.inHome("moved.txt"), "@@", "-old", "+new") + adds("second.txt") +
		adds("a\r/../task-agents/one.md") + adds("a\u2028/../task-agents/two.md")

	result := r.ask("writer", prompt).OK(t)

	r.files(map[string]bool{
		"first.txt": true, "second.txt": true, "notes.txt": true, kept: true,
		r.inHome("added.txt"): false, r.inHome("moved.txt"): false, "task-agents/one.md": false, "task-agents/two.md": false,
	})
	harness.Contains(t, deniedText(result), "added.txt", "kept.txt")
}

// cline saves the model that it is given in the file that holds its login.
func TestClineSavesARenewedLoginButNotAnAgentsModel(t *testing.T) {
	for _, access := range []string{"read-only", "full"} {
		t.Run(access, func(t *testing.T) {
			r := newRig(t, only("cline")[0], false)
			r.Env["CLINE_DIR"] = r.inHome("moved")
			login := r.WriteFile(r.inHome("moved/data/settings/providers.json"), fmt.Sprintf(`{"version": 1, "lastUsedProvider": "cline", "providers": {"cline": {
				"settings": {"provider": "cline", "baseUrl": %q, "model": "my/default",
					"auth": {"accessToken": "workos:old", "refreshToken": "first", "expiresAt": 1000, "accountId": "me"}},
				"updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "oauth"}}}`, r.mockClineService()))
			r.serve(map[string]harness.Args{"costly": {"access": access, "model": "my/costly"}, "plain": {"access": access}})

			r.ask("costly", "Think hard.").OK(t)
			saved := r.ReadFile(login)
			r.ask("plain", "Be quick.").OK(t)

			harness.Contains(t, saved, "RENEWED", "my/default")
			if first, second := r.mock.Last(t, "Think hard.").Model, r.mock.Last(t, "Be quick.").Model; first != "my/costly" || second != "my/default" {
				t.Errorf("the models were %s and then %s", first, second)
			}
		})
	}
}

// mockClineService returns the address of a service that renews any login, and leaves the rest to the mock model.
func (r *rig) mockClineService() string {
	model, err := url.Parse(r.mock.URL)
	if err != nil {
		r.t.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(model))
	routes.HandleFunc("/api/v1/auth/refresh", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"success": true, "data": {"accessToken": "RENEWED", "refreshToken": "next", "expiresAt": "2099-01-01T00:00:00Z",
			"userInfo": {"clineUserId": "me", "email": "me@example.com"}}}`)
	})
	service := httptest.NewServer(routes)
	r.t.Cleanup(service.Close)
	return service.URL + "/v1"
}
