package hosted

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/oauth"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

const (
	googleURL  = "https://www.googleapis.com"
	sheetsHost = "sheets.googleapis.com"
)

// google is all that an account sees, or the files in and below some folders. An item's id is the
// Drive file's, and its project is its kind: "docs", "sheets" or "slides".
type google struct {
	drive, sheets *httpapi.Client
	account       *oauth.Account
	roots         []string
	folders       memo[[]string]
}

func newGoogle(c config.Source, stateDir string) (*google, error) {
	base, err := httpapi.ParseBase(c.BaseURL, googleURL)
	if err != nil {
		return nil, fmt.Errorf("baseUrl: %w", err)
	}
	provider := oauth.Provider{
		API: base.String(), PKCE: true, Scopes: []string{"https://www.googleapis.com/auth/drive.readonly"},
		Endpoint: oauth2.Endpoint{AuthURL: base.String() + "/o/oauth2/auth", TokenURL: base.String() + "/token", AuthStyle: oauth2.AuthStyleInParams},
		// Without both, a second login gets no refresh token.
		Options: []oauth2.AuthCodeOption{oauth2.AccessTypeOffline, oauth2.ApprovalForce},
	}
	sheets := *base
	// Google has a host for each service; any other base URL serves them all.
	if base.String() == googleURL {
		provider.Endpoint.AuthURL, provider.Endpoint.TokenURL = "https://accounts.google.com/o/oauth2/auth", "https://oauth2.googleapis.com/token"
		sheets.Host = sheetsHost
	}
	s := &google{account: oauth.New(c, provider, stateDir)}
	s.drive = httpapi.New(httpapi.Service{
		Name: "Google Drive", Base: base, Credentials: s.account.Credentials(), Throttled: driveThrottled,
		QuotaCode: "dailyLimitExceeded", QuotaAdvice: "the Cloud project has reached its daily quota; wait for tomorrow, or raise it",
	})
	// Sheets allows 60 reads in a minute.
	s.sheets = httpapi.New(httpapi.Service{
		Name: "Google Sheets", Base: &sheets, Credentials: s.account.Credentials(), Interval: 1500 * time.Millisecond, Burst: 20,
	})
	s.folders.Load = s.walk
	for _, written := range c.Folders {
		id := strings.TrimSpace(written)
		if address, err := url.Parse(id); err == nil && address.Host != "" {
			id = path.Base(address.Path)
		}
		if !httpapi.IsID(id) {
			return nil, fmt.Errorf("folders: %q is not a folder's id or address", written)
		}
		s.roots = append(s.roots, id)
	}
	return s, nil
}

// Account returns the source's login.
func (s *google) Account() *oauth.Account { return s.account }

// driveThrottled recognises Drive's rate limits, which come as a 403.
func driveThrottled(reply *httpapi.Reply) (time.Duration, bool) {
	code, _ := reply.Complaint()
	return 0, reply.Status == http.StatusForbidden && (code == "userRateLimitExceeded" || code == "rateLimitExceeded")
}

// List yields the files without their text, which costs a request or two for each.
func (s *google) List(ctx context.Context, yield func(source.Item) error) error {
	return s.ListSince(ctx, time.Time{}, yield)
}

// ListSince implements source.ChangeLister.
func (s *google) ListSince(ctx context.Context, since time.Time, yield func(source.Item) error) error {
	folders, err := s.folders.Reload(ctx)
	if err != nil {
		return err
	}
	terms := readableKinds
	if !since.IsZero() {
		terms += " and modifiedTime >= '" + since.UTC().Format(time.RFC3339) + "'"
	}
	for _, q := range driveQueries(terms, folders) {
		if err := s.each(ctx, q, func(found driveFile) error { return yield(found.item()) }); err != nil {
			return err
		}
	}
	return nil
}

// Search uses Drive's full-text search.
func (s *google) Search(ctx context.Context, query string, limit int) ([]source.Item, error) {
	words := searchWords(query)
	if len(words) == 0 {
		return nil, nil
	}
	folders, err := s.folders.Get(ctx)
	if err != nil {
		return nil, err
	}
	var items []source.Item
	terms := "fullText contains '" + strings.Join(words, "' and fullText contains '") + "' and " + readableKinds
	for _, q := range driveQueries(terms, folders) {
		if len(items) >= limit {
			break
		}
		page, err := s.page(ctx, q, "", limit-len(items))
		if err != nil {
			return nil, err
		}
		for _, found := range page.Files {
			items = append(items, found.item())
		}
	}
	return items, nil
}

// Get returns a file with its text. The item is Partial if Google will not give all of that.
func (s *google) Get(ctx context.Context, id string) (source.Item, error) {
	found, err := s.fetch(ctx, id)
	if err != nil {
		return source.Item{}, err
	}
	item := found.item()
	text, err := s.text(ctx, found)
	if withheld(err) {
		return item, nil
	} else if err != nil {
		return source.Item{}, orNotFound(id, err)
	}
	setContent(&item, text)
	return item, nil
}

// Link returns the file's web address.
func (s *google) Link(ctx context.Context, id string) (string, error) {
	found, err := s.fetch(ctx, id)
	return found.WebViewLink, err
}
