package ui

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

// contentPolicy holds even if a template lets an agent's text through as markup.
const contentPolicy = "default-src 'none'; " + // no frame, font or media, and nothing from elsewhere
	"script-src 'self'; style-src 'self'; " + // nothing inline
	"img-src 'self'; connect-src 'self'; " + // the icon and the event streams
	"form-action 'self'; base-uri 'none'; " +
	"frame-ancestors 'none'" // no other page can lay its own buttons over ours

// maxForm leaves room for a prompt at its limit, with every byte escaped.
const maxForm = 3*agent.MaxPrompt + 1<<10

// A guard lets in only the browser that was given the address, and only from our own pages.
type guard struct {
	token, oneTimeToken string
	oneTimeUsed         atomic.Bool
	cookie              http.Cookie
}

func newGuard(address *net.TCPAddr) *guard {
	// A cookie goes to every port of its host, so its name tells the pages of two projects apart.
	name := fmt.Sprintf("agent-factory-%d", address.Port)
	cookie := http.Cookie{Name: name, Value: rand.Text(), Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode}
	return &guard{token: rand.Text(), oneTimeToken: rand.Text(), cookie: cookie}
}

func (g *guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		switch {
		case !isLoopbackName(r.Host):
			http.Error(w, "This page answers only to a loopback address.", http.StatusForbidden)
		case !isOwnRequest(r):
			http.Error(w, "Requests from other pages are refused.", http.StatusForbidden)
		case r.Method == http.MethodGet && g.takeToken(r.URL.Query().Get("token")):
			g.admit(w, r)
		case g.hasCookie(r):
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "Open the address that `agent-factory-mcp ui` printed. It is new each time the command starts.", http.StatusUnauthorized)
		}
	})
}

// isLoopbackName refuses a name that someone else's DNS could point at us.
func isLoopbackName(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// isOwnRequest is false for a request that another page makes, even one on another port of this host,
// to which the cookie's SameSite does not apply. Following a link from there is allowed.
func isOwnRequest(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		return origin == "http://"+r.Host
	}
	site := r.Header.Get("Sec-Fetch-Site")
	followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
	return site == "" || site == "none" || site == "same-origin" || followsLink
}

func equalSecrets(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (g *guard) takeToken(token string) bool {
	if equalSecrets(token, g.oneTimeToken) {
		return !g.oneTimeUsed.Swap(true)
	}
	return equalSecrets(token, g.token)
}

func (g *guard) hasCookie(r *http.Request) bool {
	for _, cookie := range r.CookiesNamed(g.cookie.Name) {
		if equalSecrets(cookie.Value, g.cookie.Value) {
			return true
		}
	}
	return false
}

// admit exchanges the token for the cookie, and takes it out of the address.
func (g *guard) admit(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &g.cookie)
	query := r.URL.Query()
	query.Del("token")
	target := url.URL{Path: "/" + strings.TrimLeft(r.URL.Path, `/\`), RawQuery: query.Encode()}
	http.Redirect(w, r, target.String(), http.StatusSeeOther)
}
