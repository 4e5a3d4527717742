package sources

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// The OAuth app that the TickTick and Google fakes know.
const (
	ClientID     = "registered-app"
	ClientSecret = "s3cret-of-the-app"
)

// OAuth is the authorization server of a fake. Its user agrees to every request, and each grant
// ends the access and refresh tokens before it.
type OAuth struct {
	// Lifetime is that of the next access token, in seconds.
	Lifetime int
	// Refresh is the refresh token that will be accepted.
	Refresh string

	server     *Server
	authorized url.Values
	grants     int
	// basic wants the client in Basic auth. Otherwise the server is Google's: it wants the client
	// in the form, and PKCE, and gives a refresh token only for offline access.
	basic bool
}

func (s *Server) serveOAuth(authorizePath, tokenPath string, basic bool) *OAuth {
	o := &OAuth{server: s, basic: basic, Lifetime: 3600}
	s.public("GET "+authorizePath, o.authorize)
	s.public("POST "+tokenPath, o.token)
	return o
}

func (o *OAuth) authorize(r Request) Response {
	if r.query("client_id") != ClientID || r.query("response_type") != "code" || r.query("scope") == "" || len(r.query("state")) < 16 ||
		!strings.HasPrefix(r.query("redirect_uri"), "http://127.0.0.1:") || (!o.basic && r.query("code_challenge_method") != "S256") {
		return o.server.reject(r, "not a valid authorization request")
	}
	o.authorized = r.URL.Query()
	back := r.query("redirect_uri") + "?" + url.Values{"code": {"s3cret-code"}, "state": {r.query("state")}}.Encode()
	return Response{Status: http.StatusFound, Header: http.Header{"Location": {back}}}
}

func (o *OAuth) token(r Request) Response {
	form, _ := url.ParseQuery(r.Body)
	id, secret := form.Get("client_id"), form.Get("client_secret")
	if o.basic {
		id, secret, _ = r.BasicAuth()
	}
	if id != ClientID || secret != ClientSecret {
		return Response{Status: http.StatusUnauthorized, Body: Object{"error": "invalid_client", "error_description": "no app has the secret " + secret}}
	}
	if !o.honours(form) {
		return Response{Status: http.StatusBadRequest, Body: Object{"error": "invalid_grant", "error_description": "cannot use " + form.Get("refresh_token")}}
	}
	o.grants++
	o.server.token = fmt.Sprintf("s3cret-access-%d", o.grants)
	grant := Object{"access_token": o.server.token, "token_type": "Bearer", "expires_in": o.Lifetime}
	if o.basic || o.authorized.Get("access_type") == "offline" {
		o.Refresh = fmt.Sprintf("s3cret-refresh-%d", o.grants)
		grant["refresh_token"] = o.Refresh
	}
	return ok(grant)
}

func (o *OAuth) honours(form url.Values) bool {
	if form.Get("grant_type") == "refresh_token" {
		return o.Refresh != "" && form.Get("refresh_token") == o.Refresh
	}
	challenge := sha256.Sum256([]byte(form.Get("code_verifier")))
	return form.Get("grant_type") == "authorization_code" && form.Get("code") == "s3cret-code" &&
		form.Get("redirect_uri") == o.authorized.Get("redirect_uri") &&
		(o.basic || base64.RawURLEncoding.EncodeToString(challenge[:]) == o.authorized.Get("code_challenge"))
}
