package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// ParseBase reads a base URL from the config, or fallback if the config has none.
func ParseBase(configured, fallback string) (*url.URL, error) {
	text, err := config.Expand(configured, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(text), fallback), "/"))
	// The message leaves the value out, since it may hold a password.
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" ||
		base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("expected a URL such as https://host/path, with no user name, password or query")
	}
	base.Host = strings.ToLower(base.Host)
	return base, nil
}

func (c *Client) locate(req Request) (string, error) {
	base := c.service.Base
	if req.Link != "" {
		link, err := base.Parse(req.Link)
		if err != nil || !sameOrigin(link, base) {
			return "", fmt.Errorf("%s sent a paging link that leads away from %s; it was not followed", c.service.Name, base.Host)
		}
		return link.String(), nil
	}
	var target strings.Builder
	target.WriteString(base.String())
	for _, segment := range req.Path {
		if segment == "" || segment == "." || segment == ".." {
			return "", fmt.Errorf("%q is not an id that %s uses", segment, c.service.Name)
		}
		target.WriteString("/" + url.PathEscape(segment))
	}
	if len(req.Query) > 0 {
		target.WriteString("?" + req.Query.Encode())
	}
	return target.String(), nil
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// IsID reports whether text has the form of the services' opaque ids: letters, digits, - and _.
func IsID(text string) bool {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return text != "" && strings.Trim(text, alphabet) == ""
}
