package httpapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	maxRetries   = 3
	firstBackoff = 200 * time.Millisecond
	// These bound the waiting between the attempts of one request; a longer wait is reported at
	// once. A write waits less, since what it was checked against is getting older.
	maxReadWait  = 20 * time.Second
	maxWriteWait = 5 * time.Second
	// quotaPause is how long a service whose allowance is spent is left alone.
	quotaPause = time.Hour
)

func (c *Client) retry(ctx context.Context, call call) (*Reply, error) {
	giveUp := time.Now().Add(maxWriteWait)
	if call.repeatable {
		giveUp = time.Now().Add(maxReadWait)
	}
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(giveUp) {
		giveUp = deadline
	}
	for attempt := 0; ; attempt++ {
		paused, cause := c.pause.remaining()
		if paused > 0 && paused > time.Until(giveUp) {
			return nil, cause
		}
		err := sleep(ctx, paused)
		if err == nil {
			err = sleep(ctx, c.limiter.Reserve().Delay())
		}
		if err != nil {
			return nil, fmt.Errorf("waiting for %s: %w", c.service.Name, err)
		}
		reply, err := c.send(ctx, call)
		if err == nil && call.succeeded(reply) {
			return reply, nil
		}
		backoff := firstBackoff<<attempt/2 + rand.N(firstBackoff<<attempt/2)
		failure := c.classify(call, reply, err, backoff)
		if !failure.retry || attempt == maxRetries || time.Now().Add(failure.wait).After(giveUp) {
			return nil, failure.err
		}
		if err := sleep(ctx, failure.wait); err != nil {
			return nil, failure.err
		}
	}
}

func (c call) succeeded(reply *Reply) bool {
	return reply.Status/100 == 2 || (c.etag != "" && reply.Status == http.StatusNotModified)
}

type failure struct {
	err   error
	retry bool
	wait  time.Duration
}

// classify words a failed attempt and decides whether another is safe. A write is sent again only
// when the service has said that it did not perform it.
func (c *Client) classify(call call, reply *Reply, sendErr error, backoff time.Duration) failure {
	const unsure = "the write may or may not have been made, so look before you repeat it"
	if sendErr != nil {
		err := fmt.Errorf("no answer from %s at %s: %w", c.service.Name, c.service.Base.Host, sendErr)
		if op, ok := errors.AsType[*net.OpError](sendErr); ok && op.Op == "dial" {
			return failure{err: fmt.Errorf("%w; check that it is running and reachable", err)}
		}
		if !call.repeatable {
			return failure{err: fmt.Errorf("%w; %s", err, unsure)}
		}
		return failure{err: err, retry: !errors.Is(sendErr, ErrTooLarge), wait: backoff}
	}
	refusal := newError(c.service.Name, reply, call.token)
	wait, throttled := c.throttled(reply)
	if asked, ok := retryAfter(reply.Header); ok {
		wait = asked
	} else if wait <= 0 {
		wait = backoff
	}
	switch {
	case c.service.QuotaCode != "" && bytes.Contains(reply.Body, []byte(`"`+c.service.QuotaCode+`"`)):
		refusal.Throttled, refusal.advice = true, c.service.QuotaAdvice
		c.pause.extend(quotaPause, refusal)
	case throttled:
		refusal.Throttled, refusal.retryAt = true, time.Now().Add(wait)
		c.pause.extend(wait, refusal)
		return failure{err: refusal, retry: true, wait: wait}
	case reply.Status/100 == 3:
		refusal.advice = "the redirect was not followed; check the URL in the config"
	case reply.Status/100 == 5 && call.repeatable:
		return failure{err: refusal, retry: true, wait: wait}
	case reply.Status/100 == 5:
		refusal.advice = unsure
	}
	return failure{err: refusal}
}

func (c *Client) throttled(reply *Reply) (wait time.Duration, throttled bool) {
	if c.service.Throttled != nil {
		wait, throttled = c.service.Throttled(reply)
	}
	if !throttled && reply.Status != http.StatusTooManyRequests {
		return 0, false
	}
	return wait, true
}

func retryAfter(header http.Header) (time.Duration, bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	at, err := http.ParseTime(value)
	return time.Until(at), err == nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		progress(ctx, d)
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// pause holds all of a client's requests back after a throttle.
type pause struct {
	mu    sync.Mutex
	end   time.Time
	cause error
}

func (p *pause) extend(wait time.Duration, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if end := time.Now().Add(wait); end.After(p.end) {
		p.end, p.cause = end, cause
	}
}

func (p *pause) remaining() (wait time.Duration, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(time.Until(p.end), 0), p.cause
}
