package providers

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
)

// passDotenv sets the variables that the CLI would have taken for itself from files that are now
// hidden. The nearest file wins, and one that awaits approval is left out.
func (d *draft) passDotenv() {
	if len(d.profile.Dotenv) == 0 || d.host.Redact {
		return
	}
	var pairs []string
	for _, folder := range unique(append(paths.Ancestors(d.req.Dir), d.host.Home())) {
		for _, name := range d.profile.Dotenv {
			if path := filepath.Join(folder, name); !d.turn.leavesOff(path) {
				pairs = append(pairs, parseDotenv(d.host.textOf(path))...)
			}
		}
	}
	own := d.Variables(d.turn.model+"\n"+valuesOf(pairs, "_MODEL"), d.host).Own
	own = append(own, "*_API_BASE", "*_PROXY")
	for _, key := range d.profile.Keys {
		service, _, _ := strings.Cut(key, "_")
		own = append(own, service+"_*")
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		_, inherited := d.host.lookupEnv(name)
		if _, planned := d.Env[name]; !inherited && !planned && secret.Matches(own, name) {
			d.Env[name] = value
		}
	}
}

var dotenvLine = lazyRegexp(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\r\n]*))`)

// parseDotenv returns what a .env file sets, as NAME=value, last first.
func parseDotenv(text string) []string {
	var pairs []string
	for _, m := range slices.Backward(dotenvLine().FindAllStringSubmatch(text, -1)) {
		pairs = append(pairs, m[1]+"="+m[2]+m[3]+strings.TrimSpace(m[4]))
	}
	return pairs
}

// valuesOf returns the values of the variables whose names end in suffix, one on a line.
func valuesOf(pairs []string, suffix string) string {
	var values []string
	for _, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); strings.HasSuffix(name, suffix) {
			values = append(values, value)
		}
	}
	return strings.Join(values, "\n")
}
