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

	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// approvalLife is how long a person has to answer.
const approvalLife = 10 * time.Minute

// approvals makes and checks the requestState that travels with a question to the person. It passes
// through the client, so it is signed, together with the request and the time at which it lapses.
type approvals struct {
	// key lives and ends with this server.
	key []byte
}

func newApprovals() approvals { return approvals{key: []byte(rand.Text())} }

func (a approvals) issue(req registry.Request, now time.Time) string {
	return a.state(req, now.Add(approvalLife).Unix())
}

// verify returns an error unless this server issued state for req, and it has not lapsed.
func (a approvals) verify(state string, req registry.Request, now time.Time) error {
	written, _, _ := strings.Cut(state, ".")
	expiry, err := strconv.ParseInt(written, 10, 64)
	if err != nil || !hmac.Equal([]byte(state), []byte(a.state(req, expiry))) {
		return errors.New("the approval was not asked for by this server with these arguments; call again without it")
	}
	if now.Unix() > expiry {
		return fmt.Errorf("the approval came after more than %.0f minutes; call again", approvalLife.Minutes())
	}
	return nil
}

func (a approvals) state(req registry.Request, expiry int64) string {
	mac := hmac.New(sha256.New, a.key)
	fmt.Fprintf(mac, "%d %s", expiry, encode(req))
	return fmt.Sprintf("%d.%x", expiry, mac.Sum(nil))
}
