package acp

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

// authMethod is a way to sign in that an agent offers.
type authMethod struct {
	ID, Name, Description string
	// Type is empty or "agent" for one that the agent carries out itself.
	Type string
	Meta json.RawMessage `json:"_meta"`
}

// needsPerson reports whether the method may open a browser or a terminal. The protocol says so only
// of terminals, so the rest is judged by its words.
func (m authMethod) needsPerson() bool {
	if m.Type == "terminal" || strings.Contains(string(m.Meta), "terminal-auth") {
		return true
	}
	words := m.ID + " " + m.Name + " " + m.Description
	interactive := regexp.MustCompile(`(?i)oauth|browser|device|\bsso\b|\bweb\b`)
	silent := regexp.MustCompile(`(?i)key|token|\benv|stored|cached|existing|saved`)
	account := regexp.MustCompile(`(?i)(log|sign)[ _-]?(in|on)|account|subscription|chatgpt|google`)
	return interactive.MatchString(words) || (account.MatchString(words) && !silent.MatchString(words))
}

// authenticated makes a request. If the agent wants a sign-in first, it tries each way that needs no person.
func authenticated[Reply any](ctx context.Context, c *Conn, method string, params any) (Reply, error) {
	reply, err := sdk.SendRequest[Reply](c.rpc, ctx, method, params)
	for _, way := range slices.DeleteFunc(slices.Clone(c.authMethods), authMethod.needsPerson) {
		if refusal := c.refusal(ctx, err); refusal == nil || refusal.Code != authRequired {
			break
		}
		if c.rpc.SendRequestNoResult(ctx, sdk.AgentMethodAuthenticate, sdk.AuthenticateRequest{MethodId: sdk.AuthMethodId(way.ID)}) == nil {
			reply, err = sdk.SendRequest[Reply](c.rpc, ctx, method, params)
		}
	}
	return reply, err
}

// waysToSignIn lists the agent's methods in its own words.
func (c *Conn) waysToSignIn() string {
	var ways []string
	for _, m := range c.authMethods {
		ways = append(ways, strings.Trim(m.Name+": "+m.Description, ": "))
	}
	if len(ways) == 0 {
		return ""
	}
	return "\nIt offers: " + strings.Join(ways, "; ")
}
