package httpapi

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const token = "s3cret"

type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

// script stands in for the network. It gives its answers in turn, and then repeats the last.
type script struct {
	answers []answer
	sent    []*http.Request
	times   []time.Duration
	began   time.Time
}

func (s *script) RoundTrip(req *http.Request) (*http.Response, error) {
	a := s.answers[min(len(s.sent), len(s.answers)-1)]
	s.sent, s.times = append(s.sent, req), append(s.times, time.Since(s.began))
	if a.err != nil {
		return nil, a.err
	}
	return &http.Response{StatusCode: a.status, Header: a.header, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

func scripted(service Service, answers ...answer) (*Client, *script) {
	service.Name, service.Credentials = "Acme", ConfigToken(token)
	service.Base = &url.URL{Scheme: "https", Host: "api.test", Path: "/v1"}
	client, s := New(service), &script{answers: answers, began: time.Now()}
	client.http.Transport = s
	return client, s
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if (err == nil) != (phrase == "") || err != nil && (!strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), token)) {
		t.Errorf("error = %v, want %q and no token", err, phrase)
	}
}

func TestWhatIsSentAgain(t *testing.T) {
	read, write := Request{}, Request{Method: http.MethodPost, Body: "x"}
	fine, broken := answer{status: 200}, answer{status: 502}
	throttle := func(seconds string) answer { return answer{status: 429, header: http.Header{"Retry-After": {seconds}}} }
	redirect := func(status int, to string) answer {
		return answer{status: status, header: http.Header{"Location": {to}}}
	}
	for name, c := range map[string]struct {
		req     Request
		answers []answer
		sent    int
		err     string
	}{
		"read after a 5xx":            {read, []answer{broken, fine}, 2, ""},
		"read after a lost reply":     {read, []answer{{err: io.ErrUnexpectedEOF}, fine}, 2, ""},
		"read, but not for ever":      {read, []answer{broken}, 4, "Acme answered 502 Bad Gateway"},
		"query by POST":               {Request{Method: http.MethodPost, Repeatable: true}, []answer{broken, fine}, 2, ""},
		"no write after a 5xx":        {write, []answer{broken, fine}, 1, "may or may not have been made"},
		"no write after a lost reply": {write, []answer{{err: io.ErrUnexpectedEOF}, fine}, 1, "may or may not have been made"},
		"write after a throttle":      {write, []answer{throttle("1"), fine}, 2, ""},
		"no write after a long wait":  {write, []answer{throttle("10"), fine}, 1, "try again in 10s"},
		"no read after an hour":       {read, []answer{throttle("3600"), fine}, 1, "try again in 1h0m0s"},
		"nothing to a dead host":      {read, []answer{{err: &net.OpError{Op: "dial", Err: errors.New("refused")}}}, 1, "no answer from Acme at api.test"},
		"nothing after a 4xx":         {read, []answer{{status: 422, body: `{"message":"Bad\n\u001bfield"}`}}, 1, "(Bad field)"},
		"nothing after a 401":         {read, []answer{{status: 401, body: `{"error":"bad token s3cret"}`}}, 1, "(bad token [redacted]); the token is wrong or has expired"},
		"nothing after a flood":       {read, []answer{{status: 200, body: strings.Repeat(" ", maxReply+1)}}, 1, "larger than the limit"},
		"redirect on the origin":      {read, []answer{redirect(301, "/v1/moved"), fine}, 2, ""},
		"no redirect to a subdomain":  {read, []answer{redirect(302, "https://files.api.test/"), fine}, 1, "redirect was not followed"},
		"no redirect to another port": {read, []answer{redirect(307, "https://api.test:8443/"), fine}, 1, "redirect was not followed"},
		"no redirect out of TLS":      {read, []answer{redirect(308, "http://api.test/v1"), fine}, 1, "redirect was not followed"},
		"no write turned into a read": {write, []answer{redirect(301, "/v1/moved"), fine}, 1, "redirect was not followed"},
		"no link to another host":     {Request{Link: "//other.test/v1?page=2"}, []answer{fine}, 0, "leads away from api.test"},
		"no path out of the base":     {Request{Path: []string{"items", ".."}}, []answer{fine}, 0, "is not an id"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, s := scripted(Service{}, c.answers...)
				_, err := client.Do(t.Context(), c.req)
				if wantError(t, err, c.err); len(s.sent) != c.sent {
					t.Errorf("sent %d requests, want %d", len(s.sent), c.sent)
				}
			})
		})
	}
}

func TestPacingAndRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fine := answer{status: 200}
		client, s := scripted(Service{Interval: time.Second, Burst: 2}, fine, fine, fine, answer{status: 429, header: http.Header{"Retry-After": {"7"}}}, fine)
		var waits []time.Duration
		ctx := WithProgress(t.Context(), func(wait time.Duration) { waits = append(waits, wait) })
		for range 4 {
			_, err := client.Do(ctx, Request{})
			wantError(t, err, "")
		}
		if want := []time.Duration{0, 0, time.Second, 0, time.Second, 0, 7 * time.Second, 0}; !slices.Equal(waits, want) {
			t.Errorf("reported the replies and waits %v, want %v", waits, want)
		}
		if want := []time.Duration{0, 0, time.Second, 2 * time.Second, 9 * time.Second}; !slices.Equal(s.times, want) {
			t.Errorf("sent at %v, want %v", s.times, want)
		}
	})
}

func TestAThrottleHoldsLaterRequestsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		penalty := func(r *Reply) (time.Duration, bool) { return 30 * time.Second, r.Status == 403 }
		client, s := scripted(Service{Throttled: penalty}, answer{status: 403}, answer{status: 200})
		_, err := client.Do(t.Context(), Request{})
		if wantError(t, err, "try again in 30s"); HasStatus(err, 403) {
			t.Error("the throttle passes for a refusal of access")
		}
		time.Sleep(25 * time.Second)
		hurried, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = client.Do(hurried, Request{})
		wantError(t, err, "try again in 5s")
		_, err = client.Do(t.Context(), Request{})
		if wantError(t, err, ""); !slices.Equal(s.times, []time.Duration{0, 30 * time.Second}) {
			t.Errorf("sent at %v", s.times)
		}
	})
}

func TestSegmentsStaySegments(t *testing.T) {
	client, s := scripted(Service{}, answer{status: 200})
	_, err := client.Do(t.Context(), Request{Path: []string{"items", "a/../b?c#d"}, Query: url.Values{"q": {"x&y=z"}}})
	if wantError(t, err, ""); s.sent[0].URL.String() != "https://api.test/v1/items/a%2F..%2Fb%3Fc%23d?q=x%26y%3Dz" {
		t.Errorf("sent to %s", s.sent[0].URL)
	}
}

func TestPagesThatNeverEnd(t *testing.T) {
	client, _ := scripted(Service{})
	wantError(t, Each(t.Context(), client, nil, func(string) ([]int, string, error) { return []int{}, "same", nil }), "circle")
	wantError(t, Each(t.Context(), client, nil, func(cursor string) ([]int, string, error) { return []int{}, cursor + "x", nil }), "more than 10000 pages")
}

func TestConfiguredValues(t *testing.T) {
	t.Setenv("ACME_TOKEN", " s3cret\r\n")
	if got, err := ConfigToken("${ACME_TOKEN}").Token(t.Context()); got != token || err != nil {
		t.Errorf("token = %q, %v", got, err)
	}
	_, err := ConfigToken("${ACME_UNSET}").Token(t.Context())
	wantError(t, err, "ACME_UNSET")
	if base, err := ParseBase(" HTTPS://API.test/v1/ ", ""); err != nil || base.String() != "https://api.test/v1" {
		t.Errorf("base = %v, %v", base, err)
	}
	for _, written := range []string{"localhost:11434", "https://me:s3cret@api.test", "https://api.test?key=s3cret"} {
		_, err := ParseBase(written, "")
		wantError(t, err, "such as https://host/path")
	}
}
