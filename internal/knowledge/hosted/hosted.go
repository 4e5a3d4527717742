// Package hosted has the sources that live in a hosted service: GitHub, Notion, TickTick, Airtable
// and Google Drive. Each knows only its service's calls and shapes. Paging, pacing, resuming and
// progress come from package httpapi.
package hosted

import (
	"fmt"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/oauth"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// Is reports whether a type of source is a hosted one.
func Is(sourceType string) bool {
	return slices.Contains([]string{"github", "notion", "ticktick", "airtable", "google"}, sourceType)
}

// New returns the configured source. It makes no connection and reads no token until it is used.
// Enforcing readOnly is left to the caller.
func New(c config.Source, stateDir string) (src source.Source, err error) {
	switch c.Type {
	case "github":
		src, err = newGitHub(c)
	case "notion":
		src, err = newNotion(c)
	case "ticktick":
		src, err = newTickTick(c, stateDir, tickTickInterval)
	case "airtable":
		src, err = newAirtable(c, airtableInterval)
	case "google":
		src, err = newGoogle(c, stateDir)
	default:
		err = fmt.Errorf("%q is not a hosted type of source", c.Type)
	}
	if err != nil {
		return nil, err
	}
	return src, nil
}

// Account returns the source's login, or nil if its type has none.
func Account(c config.Source, stateDir string) (*oauth.Account, error) {
	if !Is(c.Type) {
		return nil, nil
	}
	src, err := New(c, stateDir)
	if signedIn, ok := src.(interface{ Account() *oauth.Account }); ok {
		return signedIn.Account(), nil
	}
	return nil, err
}
