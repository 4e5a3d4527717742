// Package httpapi is the one HTTP client behind the hosted sources, the embedder and Qdrant.
// It pages, paces, retries and resumes requests, bounds replies, and keeps a token on its own origin
// and out of error messages.
package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxReply is the size of the largest reply that is read.
	maxReply = 32 << 20

	attemptTimeout = 2 * time.Minute
	maxRedirects   = 5
)

// Service describes one API.
type Service struct {
	// Name is what messages call the service.
	Name        string
	Base        *url.URL
	Header      http.Header
	Credentials Credentials
	// Interval is the least time between the starts of two requests, once Burst have been sent.
	Interval time.Duration
	Burst    int
	// Throttled reports whether the service refused a request, unperformed, because of a rate
	// limit, and how long it wants us to wait if Retry-After does not say (zero if it has no rule).
	// It is asked about every failure; a 429 is a throttle whatever it answers.
	Throttled func(*Reply) (wait time.Duration, throttled bool)
	// QuotaCode is the service's name for an allowance that is spent, which no short wait restores,
	// and QuotaAdvice says what to do about it.
	QuotaCode, QuotaAdvice string
	// Conditional is set if the service answers If-None-Match.
	Conditional bool
}

// Client sends requests to one service. It is safe for concurrent use.
type Client struct {
	service Service
	http    *http.Client
	limiter *rate.Limiter
	pause   pause
}

// New returns a client for the service. It makes no connection.
func New(service Service) *Client {
	return &Client{
		service: service,
		http:    NewHTTPClient(),
		limiter: rate.NewLimiter(rate.Every(service.Interval), max(service.Burst, 1)),
	}
}

// NewHTTPClient returns a plain client that follows a redirect only within the origin, and only
// if the method survives it: a write redirected into a GET would seem to have succeeded.
func NewHTTPClient() *http.Client {
	return &http.Client{
		Timeout: attemptTimeout,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects || next.Method != via[0].Method || !sameOrigin(next.URL, via[0].URL) {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// Request is one call to a service.
type Request struct {
	// Method defaults to GET.
	Method string
	// Path holds the segments below the base URL. Each stays one segment, whatever it contains.
	Path  []string
	Query url.Values
	// Link is a URL that the service gave us, to use in place of Path and Query.
	Link string
	// Body is sent as JSON unless it is nil.
	Body any
	// Repeatable marks a request other than a GET that does no harm if it arrives twice.
	Repeatable bool
}

// Reply is a service's whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// Next is the link to the next page, and ETag is set if the service is Conditional.
	Next, ETag string
}

// JSON sends the request and decodes the reply into out.
func (c *Client) JSON(ctx context.Context, req Request, out any) error {
	reply, err := c.Do(ctx, req)
	if err != nil {
		return err
	}
	return c.Decode(reply, out)
}

// Decode reads a reply's JSON into out.
func (c *Client) Decode(reply *Reply, out any) error {
	if err := json.Unmarshal(reply.Body, out); err != nil {
		return c.Malformed(err.Error())
	}
	return nil
}

// Malformed returns the error for a reply that lacks the documented shape.
func (c *Client) Malformed(detail string) error {
	return fmt.Errorf("%s sent a malformed reply (%s); check the URL in the config", c.service.Name, detail)
}

// Do sends the request and returns its 2xx reply. Any other answer is an *Error.
func (c *Client) Do(ctx context.Context, req Request) (*Reply, error) {
	call, err := c.prepare(req)
	if err != nil {
		return nil, err
	}
	if journal, ok := ctx.Value(journalKey{}).(Journal); ok {
		return c.journaled(ctx, journal, call)
	}
	return c.authorized(ctx, call)
}

// authorized sends a call with the token, which it renews once if that is rejected.
func (c *Client) authorized(ctx context.Context, call call) (_ *Reply, err error) {
	call.token, err = c.service.Credentials.Token(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := c.retry(ctx, call)
	if !HasStatus(err, http.StatusUnauthorized) {
		return reply, err
	}
	renewed, renewErr := c.service.Credentials.Renew(ctx, call.token)
	if renewErr != nil {
		return nil, fmt.Errorf("%w; %w", err, renewErr)
	}
	call.token = renewed
	return c.retry(ctx, call)
}

// call is a request that is ready to be sent, more than once if need be.
type call struct {
	method, url, token, etag string
	body                     []byte
	repeatable               bool
}

func (c *Client) prepare(req Request) (call, error) {
	target, err := c.locate(req)
	if err != nil {
		return call{}, err
	}
	prepared := call{method: req.Method, url: target, repeatable: req.Repeatable}
	if req.Method == "" || req.Method == http.MethodGet {
		prepared.method, prepared.repeatable = http.MethodGet, true
	}
	if req.Body != nil {
		prepared.body, err = json.Marshal(req.Body)
	}
	return prepared, err
}

// ErrTooLarge reports a reply of more than maxReply bytes.
var ErrTooLarge = errors.New("the reply is larger than the limit of 32 MiB")

func (c *Client) send(ctx context.Context, call call) (*Reply, error) {
	req, err := http.NewRequestWithContext(ctx, call.method, call.url, bytes.NewReader(call.body))
	if err != nil {
		return nil, err
	}
	for name, values := range c.service.Header {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	req.Header.Set("User-Agent", "agent-factory-mcp")
	if call.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if call.token != "" {
		req.Header.Set("Authorization", "Bearer "+call.token)
	}
	if call.etag != "" {
		req.Header.Set("If-None-Match", call.etag)
	}
	res, err := c.http.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	} else if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxReply+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxReply {
		return nil, ErrTooLarge
	}
	progress(ctx, 0)
	reply := &Reply{Status: res.StatusCode, Header: res.Header, Body: body, Next: nextLink(res.Header)}
	if c.service.Conditional {
		reply.ETag = res.Header.Get("ETag")
	}
	return reply, nil
}
