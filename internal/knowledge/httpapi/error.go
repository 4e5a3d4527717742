package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Error is a service's answer that it did not do what was asked.
type Error struct {
	Status int
	// Code is the service's own name for the failure, if it gave one.
	Code      string
	Throttled bool

	service, message, advice string
	// retryAt is when a rate limit ends.
	retryAt time.Time
}

func (e *Error) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", e.service, e.Status, http.StatusText(e.Status)))
	if e.message != "" {
		text += " (" + e.message + ")"
	}
	if e.advice != "" {
		text += "; " + e.advice
	}
	if !e.retryAt.IsZero() {
		text += "; it is rate limiting us; try again in " + max(time.Until(e.retryAt).Round(time.Second), time.Second).String()
	}
	return text
}

// IsThrottle reports whether err is a refusal for a rate limit or a spent quota.
func IsThrottle(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Throttled
}

// HasStatus reports whether err is an answer, other than a throttle, with one of the statuses.
func HasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && !answer.Throttled && slices.Contains(statuses, answer.Status)
}

// HasCode reports whether err is an answer with the service's given name for a failure.
func HasCode(err error, code string) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Code == code
}

func newError(service string, reply *Reply, token string) *Error {
	code, message := reply.Complaint()
	return &Error{Status: reply.Status, Code: code, service: service, message: Quote(cmp.Or(message, code), token)}
}

// Quote makes a service's words fit for a message: one short line, with the secrets taken out.
func Quote(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return fmt.Sprintf("%.300s", strings.Join(words, " "))
}

// complaint is the union of the services' error bodies. Some nest it under "error" or "status",
// and some give a bare string in its place.
type complaint struct {
	Message      string      `json:"message"`
	ErrorMessage string      `json:"errorMessage"`
	Code         string      `json:"code"`
	ErrorCode    string      `json:"errorCode"`
	Type         string      `json:"type"`
	Reason       string      `json:"reason"`
	Errors       []complaint `json:"errors"`
	Error        *complaint  `json:"error"`
	Status       *complaint  `json:"status"`
}

func (c *complaint) UnmarshalJSON(data []byte) error {
	type fields complaint
	if json.Unmarshal(data, &c.Message) != nil {
		// A field of another type, such as a numeric "code", is skipped; the rest still decode.
		_ = json.Unmarshal(data, (*fields)(c))
	}
	return nil
}

func (c *complaint) read() (code, message string) {
	if c == nil {
		return "", ""
	}
	code, message = cmp.Or(c.Code, c.ErrorCode, c.Type, c.Reason), cmp.Or(c.Message, c.ErrorMessage)
	inner := []*complaint{c.Error, c.Status}
	if len(c.Errors) > 0 {
		inner = append(inner, &c.Errors[0])
	}
	for _, nested := range inner {
		nestedCode, nestedMessage := nested.read()
		code, message = cmp.Or(code, nestedCode), cmp.Or(message, nestedMessage)
	}
	return code, message
}

// Complaint returns the service's name for a failure and its explanation, where the body has them.
func (r *Reply) Complaint() (code, message string) {
	var body complaint
	if json.Unmarshal(r.Body, &body) != nil {
		return "", ""
	}
	return body.read()
}
