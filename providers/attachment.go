package providers

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
)

// CheckAttachment refuses a file that the agent, working in dir, is kept from reading: a secret file,
// or one that a deny rule of the entry or of the CLI's settings covers. env is the CLI's environment.
func (p *Provider) CheckAttachment(path, dir string, env []string) error {
	t := &Turn{provider: p, req: agent.Request{Dir: dir, Env: env}, grant: p.grant}
	if t.secretFiles().Has(path) {
		return errors.New(secret.Remedy(path))
	}
	d := &draft{Provider: p, turn: t, req: t.req, host: HostOf(env)}
	for _, path := range unique([]string{path, paths.Resolve(path)}) {
		if rule, found := d.ruleCovering(p.grant.Deny, path); found {
			return fmt.Errorf("the rule %s in the agent's disallowedTools denies it", rule)
		}
		if deniesReading := p.profile.driver.deniesReading; deniesReading != nil {
			denied, err := deniesReading(d, path)
			if err != nil {
				return err
			}
			if denied {
				return fmt.Errorf("a deny rule in %s's own settings, the project's or yours, covers it", p.name)
			}
		}
	}
	return nil
}

// ruleCovering returns the first of the rules that is on reading and whose pattern takes in path.
func (d *draft) ruleCovering(rules []agent.Rule, path string) (agent.Rule, bool) {
	for _, rule := range rules {
		if d.profile.commonName(rule.Tool) != "Read" || rule.Pattern == "" {
			continue
		}
		for _, dir := range unique([]string{d.req.Dir, paths.Resolve(d.req.Dir)}) {
			if globExpression(rule.Pattern, dir, d.host.Home()).MatchString(filepath.ToSlash(path)) {
				return rule, true
			}
		}
	}
	return agent.Rule{}, false
}

// globExpression matches the absolute paths that the pattern of a rule covers, in any letter case.
func globExpression(pattern, dir, home string) *regexp.Regexp {
	pattern = strings.TrimSuffix(pattern, "/")
	switch {
	case strings.HasPrefix(pattern, "//"):
		dir = ""
	case strings.HasPrefix(pattern, "~/"):
		dir, pattern = home, pattern[1:]
	case !strings.Contains(strings.TrimPrefix(pattern, "./"), "/"):
		pattern = "**/" + strings.TrimPrefix(pattern, "./")
	}
	glob := regexp.QuoteMeta(strings.TrimLeft(strings.TrimPrefix(pattern, "./"), "/"))
	glob = strings.NewReplacer(`\*\*/`, "(.*/)?", `\*\*`, ".*", `\*`, "[^/]*", `\?`, "[^/]").Replace(glob)
	folder := regexp.QuoteMeta(strings.TrimSuffix(filepath.ToSlash(dir), "/"))
	return regexp.MustCompile(strings.ToValidUTF8("(?is)^"+folder+"/"+glob+"(/.*)?$", "."))
}

// listsDenyReading is a driver's deniesReading for settings in the form of [ruleLists].
func listsDenyReading(d *draft, path string) (bool, error) {
	rules, err := d.listedDenials(true)
	for _, template := range d.profile.Setup { // the CLI holds these itself, so no plan restates them
		var lists ruleLists
		_ = settingsFile{text: d.host.textOf(d.host.expand(template))}.decode(&lists) // the CLI will report a faulty file
		for _, written := range slices.Concat(lists.Permissions.Deny, lists.Permissions.Ask) {
			if parts := ruleSyntax().FindStringSubmatch(strings.TrimSpace(written)); parts != nil {
				rules = append(rules, agent.Rule{Tool: parts[1], Pattern: parts[2]})
			}
		}
	}
	_, found := d.ruleCovering(rules, path)
	return found, err
}
