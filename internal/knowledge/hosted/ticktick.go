package hosted

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/oauth"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

const (
	tickTickURL = "https://api.ticktick.com/open/v1"
	// TickTick allows 100 requests in a minute, and 300 in five.
	tickTickInterval = 1100 * time.Millisecond
	inbox            = "inbox"
	// redirectPort is fixed because TickTick wants the redirect address registered in full.
	tickTickPort = 8976
)

// tickTick is some lists of TickTick or Dida365. An item's id is list-id/task-id, and its project
// is the list's id, or "inbox".
type tickTick struct {
	api     *httpapi.Client
	account *oauth.Account
	wanted  []string
	lists   memo[[]source.Project]
}

func newTickTick(c config.Source, stateDir string, interval time.Duration) (*tickTick, error) {
	base, err := httpapi.ParseBase(c.BaseURL, tickTickURL)
	if err != nil {
		return nil, fmt.Errorf("baseUrl: %w", err)
	}
	s := &tickTick{account: oauth.New(c, tickTickLogin(base, c), stateDir), wanted: c.Projects}
	s.api = httpapi.New(httpapi.Service{
		Name: "TickTick", Base: base, Credentials: s.account.Credentials(), Throttled: tickTickThrottled, Interval: interval, Burst: 20,
	})
	s.lists.Load = s.loadLists
	return s, nil
}

func tickTickLogin(base *url.URL, c config.Source) oauth.Provider {
	site := base.Scheme + "://" + base.Host
	if base.Host == "api.ticktick.com" || base.Host == "api.dida365.com" {
		site = "https://" + strings.TrimPrefix(base.Host, "api.")
	}
	scopes := []string{"tasks:read"}
	if c.ReadOnly != nil && !*c.ReadOnly {
		scopes = append(scopes, "tasks:write")
	}
	return oauth.Provider{
		API: base.String(), Scopes: scopes, Port: tickTickPort,
		Endpoint: oauth2.Endpoint{AuthURL: site + "/oauth/authorize", TokenURL: site + "/oauth/token", AuthStyle: oauth2.AuthStyleInHeader},
	}
}

// Account returns the source's login.
func (s *tickTick) Account() *oauth.Account { return s.account }

// tickTickThrottled recognises TickTick's rate limit, which comes as a 500.
func tickTickThrottled(reply *httpapi.Reply) (time.Duration, bool) {
	code, _ := reply.Complaint()
	return time.Minute, code == "exceed_query_limit"
}

// loadLists returns the configured lists or, if there are none, all that are not archived.
func (s *tickTick) loadLists(ctx context.Context) ([]source.Project, error) {
	var found []struct {
		source.Project
		Closed bool `json:"closed"`
	}
	if err := s.api.JSON(ctx, httpapi.Request{Path: []string{"project"}}, &found); err != nil {
		return nil, err
	}
	if found == nil {
		return nil, s.api.Malformed("it holds no lists")
	}
	all := []source.Project{{ID: inbox, Name: "Inbox"}}
	for _, list := range found {
		if !list.Closed || len(s.wanted) > 0 {
			all = append(all, list.Project)
		}
	}
	if len(s.wanted) == 0 {
		return all, nil
	}
	var lists []source.Project
	for _, wanted := range s.wanted {
		i, err := chooseProject(all, strings.TrimSpace(wanted))
		if err != nil {
			// Not wrapped: a wrong config must not pass for a missing item.
			return nil, fmt.Errorf(`"projects" in the config: %s`, err.Error())
		}
		if !slices.Contains(lists, all[i]) {
			lists = append(lists, all[i])
		}
	}
	return lists, nil
}

// listOf finds a task's list. The inbox's id is "inbox" followed by the account's number.
func listOf(lists []source.Project, id string) (source.Project, bool) {
	if strings.HasPrefix(id, inbox) {
		id = inbox
	}
	i := slices.IndexFunc(lists, func(list source.Project) bool { return list.ID == id })
	if i < 0 {
		return source.Project{}, false
	}
	return lists[i], true
}

// Projects returns the lists.
func (s *tickTick) Projects(ctx context.Context) ([]source.Project, error) {
	lists, err := s.lists.Get(ctx)
	return slices.Clone(lists), err
}

// List yields the open tasks. TickTick has no complete listing of finished ones.
func (s *tickTick) List(ctx context.Context, yield func(source.Item) error) error {
	lists, err := s.lists.Reload(ctx)
	if err != nil {
		return err
	}
	for _, list := range lists {
		var data struct {
			Project *struct{} `json:"project"`
			Tasks   []task    `json:"tasks"`
		}
		if err := s.api.JSON(ctx, httpapi.Request{Path: []string{"project", list.ID, "data"}}, &data); err != nil {
			return err
		}
		if (data.Tasks == nil && data.Project == nil) || slices.ContainsFunc(data.Tasks, func(t task) bool { return t.ID == "" }) {
			return s.api.Malformed("it holds no tasks")
		}
		for _, found := range data.Tasks {
			if err := yield(s.item(found, list)); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetchedTask is a task together with all that TickTick said about it.
type fetchedTask struct {
	task task
	item source.Item
	raw  json.RawMessage
}

func taskPath(listID, taskID string, below ...string) []string {
	return append([]string{"project", listID, "task", taskID}, below...)
}

func (s *tickTick) fetch(ctx context.Context, id string) (fetchedTask, error) {
	listID, taskID, _ := strings.Cut(id, "/")
	if !httpapi.IsID(listID) || !httpapi.IsID(taskID) {
		return fetchedTask{}, notFound(id)
	}
	lists, err := s.lists.Get(ctx)
	if err != nil {
		return fetchedTask{}, err
	}
	if _, ok := listOf(lists, listID); !ok {
		return fetchedTask{}, notFound(id)
	}
	reply, err := s.api.Do(ctx, httpapi.Request{Path: taskPath(listID, taskID)})
	if err != nil {
		return fetchedTask{}, orNotFound(id, err)
	}
	found := fetchedTask{raw: reply.Body}
	if len(reply.Body) > 0 {
		if err := s.api.Decode(reply, &found.task); err != nil {
			return fetchedTask{}, err
		}
	}
	// The task says which list it is in; the one in the path is only the caller's claim.
	list, ok := listOf(lists, found.task.ProjectID)
	if !ok {
		return fetchedTask{}, notFound(id)
	}
	found.item = s.item(found.task, list)
	return found, nil
}

// Get returns a task, open or finished.
func (s *tickTick) Get(ctx context.Context, id string) (source.Item, error) {
	found, err := s.fetch(ctx, id)
	return found.item, err
}

// Link returns the task's address in the web app.
func (s *tickTick) Link(ctx context.Context, id string) (string, error) {
	found, err := s.fetch(ctx, id)
	return found.item.URL, err
}

// Search uses TickTick's keyword search.
func (s *tickTick) Search(ctx context.Context, query string, limit int) ([]source.Item, error) {
	body := struct {
		Keywords string `json:"keywords"`
	}{strings.Join(searchWords(query), " ")}
	if body.Keywords == "" {
		return nil, nil
	}
	lists, err := s.lists.Get(ctx)
	if err != nil {
		return nil, err
	}
	var tasks []task
	if err := s.api.JSON(ctx, httpapi.Request{Method: http.MethodPost, Path: []string{"task", "search"}, Body: body, Repeatable: true}, &tasks); err != nil {
		return nil, err
	}
	var items []source.Item
	for _, found := range tasks {
		if list, ok := listOf(lists, found.ProjectID); ok && len(items) < limit {
			items = append(items, s.item(found, list))
		}
	}
	return items, nil
}
