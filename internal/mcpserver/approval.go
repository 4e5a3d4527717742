package mcpserver

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// approvalLife is how long a person has to answer.
const approvalLife = 10 * time.Minute

// approvals makes and checks the requestState that travels with a question to the person. It passes
// through the client, so it is signed, together with what was asked about and the time at which it lapses.
type approvals struct {
	// key lives and ends with this server.
	key []byte
}

func newApprovals() approvals { return approvals{key: []byte(rand.Text())} }

func (a approvals) issue(subject string, now time.Time) string {
	return a.state(subject, now.Add(approvalLife).Unix())
}

// verify returns an error unless this server issued state for subject, and it has not lapsed.
func (a approvals) verify(state string, subject string, now time.Time) error {
	written, _, _ := strings.Cut(state, ".")
	expiry, err := strconv.ParseInt(written, 10, 64)
	if err != nil || !hmac.Equal([]byte(state), []byte(a.state(subject, expiry))) {
		return errors.New("the approval was not asked for by this server with these arguments; call again without it")
	}
	if now.Unix() > expiry {
		return fmt.Errorf("the approval came after more than %.0f minutes; call again", approvalLife.Minutes())
	}
	return nil
}

func (a approvals) state(subject string, expiry int64) string {
	mac := hmac.New(sha256.New, a.key)
	fmt.Fprintf(mac, "%d %s", expiry, subject)
	return fmt.Sprintf("%d.%x", expiry, mac.Sum(nil))
}

// answer is what a person said to a question.
type answer int

const (
	unasked answer = iota
	accepted
	declined
)

const questionKey = "approval"

// canAsk reports whether the caller's client can put a question to a person.
func (s *Server) canAsk(req *mcp.CallToolRequest) bool {
	client := req.ClientCapabilities()
	if client == nil || client.Elicitation == nil || !s.opts.Registry.MayApprove() {
		return false
	}
	return client.Elicitation.Form != nil || client.Elicitation.URL == nil
}

// ask returns the result that has the client ask its user about subject, and then call again.
func (s *Server) ask(subject, question string) *mcp.CallToolResult {
	form := &mcp.ElicitParams{Mode: "form", Message: question, RequestedSchema: confirmationSchema{Type: "object"}}
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{questionKey: form}, RequestState: s.approvals.issue(subject, time.Now())}
}

// answerIn returns the answer that a call carries. One to a question about anything else is an error.
func (s *Server) answerIn(req *mcp.CallToolRequest, subject string) (answer, error) {
	result, answered := req.Params.InputResponses[questionKey].(*mcp.ElicitResult)
	if answered || req.Params.RequestState != "" {
		if err := s.approvals.verify(req.Params.RequestState, subject, time.Now()); err != nil {
			return unasked, err
		}
	}
	switch {
	case !answered || !s.canAsk(req):
		return unasked, nil
	case result.Action == "accept":
		return accepted, nil
	}
	return declined, nil
}

// confirmationSchema is a form with no fields, which clients show as accept or decline.
type confirmationSchema struct {
	Type       string   `json:"type"`
	Properties struct{} `json:"properties"`
}
