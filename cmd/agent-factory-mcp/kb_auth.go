package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pkg/browser"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/hosted"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/oauth"
)

type kbAuthCmd struct {
	Login  kbLoginCmd      `cmd:"" help:"Sign in to a TickTick or Google source in the browser."`
	Status kbAuthStatusCmd `cmd:"" help:"Show how each hosted source signs in."`
	Logout kbLogoutCmd     `cmd:"" help:"Delete a source's stored login."`
}

type kbLoginCmd struct {
	Source    string `arg:"" help:"The source's name."`
	Port      uint16 `placeholder:"PORT" help:"The loopback port that the browser comes back to."`
	NoBrowser bool   `help:"Only print the address to open."`
}

func (c *kbLoginCmd) Run(ctx context.Context, app *app) error {
	account, err := accountOf(app, c.Source, "sign in")
	if err != nil {
		return err
	}
	err = account.Login(ctx, int(c.Port), func(prompt oauth.Prompt) {
		fmt.Fprintf(app.stdout, "Open this address to sign in:\n\n%s\n\nWaiting for the browser to come back to %s\n", prompt.URL, prompt.Redirect)
		if !c.NoBrowser && isTerminal(app.stdout) {
			// The opener may run for as long as the browser does. If it fails, the address is on the screen.
			go func() { _ = browser.OpenURL(prompt.URL) }()
		}
	})
	if err != nil {
		return fmt.Errorf("%s: %w", c.Source, err)
	}
	_, err = fmt.Fprintf(app.stdout, "Signed in to %s.\n", c.Source)
	return err
}

type kbLogoutCmd struct {
	Source string `arg:"" help:"The source's name."`
}

func (c *kbLogoutCmd) Run(ctx context.Context, app *app) error {
	account, err := accountOf(app, c.Source, "sign out")
	if err != nil {
		return err
	}
	outcome := "Deleted the login of %s. To revoke it as well, remove the app in the service's account settings.\n"
	if err := account.Logout(ctx); errors.Is(err, oauth.ErrSignedOut) {
		outcome = "%s was not signed in.\n"
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(app.stdout, outcome, c.Source)
	return err
}

type kbAuthStatusCmd struct{ knowledgeOutput }

// authStatus says how a source signs in. Method is token, login or none.
type authStatus struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Method string `json:"method"`
	// Ready reports that there is a credential to send, not that the service will take it.
	Ready  bool   `json:"ready"`
	Detail string `json:"detail"`
}

func (c *kbAuthStatusCmd) Run(app *app) error {
	statuses, rows := []authStatus{}, [][]string{{"NAME", "TYPE", "METHOD", "STATE"}}
	sources, err := hostedSources(app)
	if err != nil {
		return err
	}
	for _, src := range sources {
		status := authStatus{Name: src.Name, Type: src.Type}
		var err error
		status.Method, status.Detail, err = describeAuth(src, app.stateDir)
		if err != nil {
			status.Detail = err.Error()
		}
		status.Ready = err == nil
		statuses, rows = append(statuses, status), append(rows, []string{src.Name, src.Type, status.Method, status.Detail})
	}
	return c.showTable(app, statuses, rows, "There are no hosted sources.")
}

func describeAuth(src config.Source, stateDir string) (method, detail string, err error) {
	if src.Token != "" {
		token, err := httpapi.Secret("token", src.Token)
		if err == nil && token == "" {
			err = errors.New("the token is empty")
		}
		return "token", "set", err
	}
	account, err := hosted.Account(src, stateDir)
	if err != nil {
		return "none", "", err
	}
	if account == nil {
		return "none", "", errors.New(`the config gives no "token"`)
	}
	login, err := account.Status()
	switch {
	case err != nil || login.Refreshes || login.Expiry.IsZero():
		return "login", "signed in", err
	case login.Expiry.Before(time.Now()):
		return "login", "", fmt.Errorf("expired on %s; sign in again", formatMinute(login.Expiry))
	}
	return "login", "signed in until " + formatMinute(login.Expiry), nil
}

func hostedSources(app *app) ([]config.Source, error) {
	agents, err := app.approvedKnowledge()
	if err != nil {
		return nil, err
	}
	snapshot := agents.Snapshot()
	var sources []config.Source
	if snapshot.Config.Knowledge != nil {
		for _, src := range snapshot.Config.Knowledge.Sources {
			if hosted.Is(src.Type) {
				sources = append(sources, src)
			}
		}
	}
	return sources, nil
}

// accountOf returns the login of the named source, for a person who wants to act on it.
func accountOf(app *app, name, action string) (*oauth.Account, error) {
	if err := needPerson(app, action); err != nil {
		return nil, err
	}
	sources, err := hostedSources(app)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, src := range sources {
		names = append(names, src.Name)
		if !strings.EqualFold(src.Name, strings.TrimSpace(name)) {
			continue
		}
		account, err := hosted.Account(src, app.stateDir)
		if err == nil && account == nil {
			err = fmt.Errorf(`%s has no login: a %s source takes a "token" in the config, such as "${%s_TOKEN}"`, src.Name, src.Type, strings.ToUpper(src.Type))
		}
		return account, err
	}
	if len(names) == 0 {
		return nil, errors.New("this project's config has no hosted source")
	}
	return nil, fmt.Errorf("there is no hosted source %q; the choices are: %s", name, strings.Join(names, ", "))
}
