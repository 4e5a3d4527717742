//go:build real

package realcli_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// jwt returns an unsigned token that expires at a time.
func jwt(expires time.Time) string {
	claims := fmt.Sprintf(`{"exp": %d, "https://api.openai.com/auth": {"chatgpt_account_id": "account"}}`, expires.Unix())
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

// mockTokens sends all of the CLI's HTTPS to a mock on loopback that renews any login, and counts the renewals.
func (r *rig) mockTokens() *atomic.Int32 {
	var renewals atomic.Int32
	tokens := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !strings.HasSuffix(req.URL.Path, "/token") {
			http.Error(w, "{}", http.StatusBadRequest)
			return
		}
		renewals.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "%[1]sRENEWED", "refresh_token": "next", "id_token": %[1]q, "token_type": "Bearer", "expires_in": 86400, "scope": "user:inference"}`,
			jwt(time.Now().Add(24*time.Hour)))
	}))
	authority, certificate := certify(r.t, "platform.claude.com", "oauth2.googleapis.com", "cloudcode-pa.googleapis.com", "chat.qwen.ai", "auth.openai.com", "chatgpt.com")
	tokens.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	tokens.Config.ErrorLog = log.New(io.Discard, "", 0)
	tokens.StartTLS()
	r.t.Cleanup(tokens.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		server, err := net.Dial("tcp", tokens.Listener.Addr().String())
		if err != nil {
			return
		}
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	}))
	r.t.Cleanup(proxy.Close)
	trusted := r.WriteFile(r.inHome("authority.crt"), authority)
	r.Env["NODE_EXTRA_CA_CERTS"], r.Env["SSL_CERT_FILE"] = trusted, trusted
	r.Env["HTTPS_PROXY"], r.Env["NO_PROXY"] = proxy.URL, "127.0.0.1,localhost"
	return &renewals
}

// certify returns a new authority as PEM, and its certificate for some hosts.
func certify(t *testing.T, hosts ...string) (string, tls.Certificate) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	end := time.Now().Add(time.Hour)
	authority := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "authority"}, NotBefore: end.AddDate(0, 0, -1), NotAfter: end,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	sign := func(c *x509.Certificate) []byte {
		der, err := x509.CreateCertificate(rand.Reader, c, authority, &key.PublicKey, key)
		if err != nil {
			t.Fatal(err)
		}
		return der
	}
	leaf := sign(&x509.Certificate{SerialNumber: big.NewInt(2), Subject: pkix.Name{CommonName: "mock"}, NotBefore: authority.NotBefore, NotAfter: end, DNSNames: hosts})
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sign(authority)})), tls.Certificate{Certificate: [][]byte{leaf}, PrivateKey: key}
}

func TestALoginThatIsRenewedInTheSandboxIsSaved(t *testing.T) {
	expired := jwt(time.Unix(1000, 0))
	logins := map[string]struct {
		file, content string
		// In settings, old is replaced by chosen so that the CLI uses the login.
		settings, old, chosen string
	}{
		"claude": {file: ".claude/.credentials.json", content: `{"claudeAiOauth": {"accessToken": "old", "refreshToken": "first", "expiresAt": 1000, "scopes": ["user:inference"]}}`},
		"gemini": {
			".gemini/oauth_creds.json", `{"access_token": "old", "refresh_token": "first", "token_type": "Bearer", "expiry_date": 1000}`,
			".gemini/settings.json", "gemini-api-key", "oauth-personal",
		},
		"qwen": {
			".qwen/oauth_creds.json", `{"access_token": "old", "refresh_token": "first", "token_type": "Bearer", "expiry_date": 1000}`,
			".qwen/settings.json", `"openai"`, `"qwen-oauth"`,
		},
		"codex": {
			".codex/auth.json", fmt.Sprintf(`{"tokens": {"id_token": %[1]q, "access_token": %[1]q, "refresh_token": "first", "account_id": "account"}, "last_refresh": "2020-01-01T00:00:00Z"}`, expired),
			".codex/config.toml", `env_key = "OPENAI_API_KEY"`, "requires_openai_auth = true",
		},
		"opencode": {
			".local/share/opencode/auth.json", `{"openai": {"type": "oauth", "access": "old", "refresh": "first", "expires": 1000}}`,
			".config/opencode/opencode.json", "[\"mock\"],\n  \"model\": \"mock/mock\"", `["openai"], "model": "openai/gpt-5.5"`,
		},
	}
	for mode, keys := range map[string]harness.Args{"read-only": {"sandbox": true}, "isolated": {"access": "full", "isolation": "worktree"}} {
		for _, c := range agentCLIs() {
			t.Run(c.name+"/"+mode, func(t *testing.T) {
				r, login := newRig(t, c, false), logins[c.name]
				renewals := r.mockTokens()
				for _, name := range []string{"ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY", "OPENAI_MODEL", "OPENCODE_DISABLE_DEFAULT_PLUGINS"} {
					delete(r.Env, name)
				}
				r.WriteFile(r.inHome(login.file), login.content)
				if login.settings != "" {
					r.WriteFile(r.inHome(login.settings), strings.Replace(r.ReadFile(r.inHome(login.settings)), login.old, login.chosen, 1))
				}
				r.Git("init")
				r.Git("commit", "--allow-empty", "-m", "start")
				r.serve(map[string]harness.Args{"agent": keys})

				// With a login, most CLIs ask a service of their own, for which the mock has no answer.
				result := r.call("agent", harness.Args{"prompt": "hello"})

				if saved := r.ReadFile(r.inHome(login.file)); !strings.Contains(saved, "RENEWED") {
					t.Errorf("after %d renewals the login is %s; the call gave %.1500s", renewals.Load(), saved, result.Text)
				}
			})
		}
	}
}
