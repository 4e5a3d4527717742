package providers

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
)

// A cloud is a service that hosts models and has credentials of its own, which serve much else too.
// A CLI gets them only when it is set to use that cloud.
type cloud struct {
	// words are what the CLI's model, flags or settings then mention, in lower case. switches are the
	// variables that choose the cloud, if the CLI's profile lists them among its keys.
	words, switches []string
	variables       []string
	// folders hold its logins. The CLI renews those, so it may write the caches among them.
	folders, caches []string
}

var clouds = []cloud{
	{
		words:     []string{"bedrock", "use_mantle", "use_anthropic_aws"},
		switches:  []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_ANTHROPIC_AWS"},
		variables: []string{"AWS_*"},
		folders:   []string{"~/.aws", "${AWS_SHARED_CREDENTIALS_FILE}"},
		caches:    []string{"~/.aws/sso/cache", "~/.aws/cli/cache", "~/.aws/login/cache"},
	},
	{
		words:     []string{"vertex", "compute-default-credentials", "use_anthropic_google_cloud"},
		switches:  []string{"CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA"},
		variables: []string{"GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS*", "GOOGLE_CLOUD_*", "GOOGLE_VERTEX_*", "CLOUDSDK_*", "VERTEX*"},
		folders:   []string{"${CLOUDSDK_CONFIG:-~/.config/gcloud}", "${GOOGLE_APPLICATION_CREDENTIALS}"},
	},
	{
		words:     []string{"azure", "foundry"},
		switches:  []string{"CLAUDE_CODE_USE_FOUNDRY"},
		variables: []string{"AZURE_*"},
		folders:   []string{"~/.azure"},
	},
}

// Variables returns the filter for the environment of the CLI, when it is asked for model, which may be
// empty. It lets through the CLI's own keys, and every variable that the entry or the user's settings
// for the CLI name. host must see the environment before it is filtered.
func (p *Provider) Variables(model string, host Host) secret.Filter {
	setup := p.setupText(model, host)
	filter := secret.Filter{Own: slices.Concat(p.profile.Keys, p.profile.OtherKeys), ModelKeys: p.entry.ProviderType != config.ProviderAuto}
	filter.Own = append(filter.Own, unique(variableName().FindAllString(setup, -1))...)
	for _, c := range p.cloudsInUse(setup, host) {
		filter.Own = append(filter.Own, c.variables...)
	}
	if p.profile.KeysByModel {
		for _, match := range modelService().FindAllStringSubmatch(setup, -1) {
			service := strings.ToUpper(strings.ReplaceAll(match[1], "-", "_"))
			filter.Own = append(filter.Own, service+"_API_KEY", strings.ReplaceAll(service, "_", "")+"_API_KEY")
		}
	}
	return filter
}

var (
	variableName = lazyRegexp(`\b([A-Z][A-Z0-9]{2,}|[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)+)\b`)
	// modelService finds the groq of a model such as groq/llama.
	modelService = lazyRegexp(`(?m)(?:^|["'\s=])([a-z][\w-]*)/\w`)
	commentLine  = lazyRegexp(`(?m)^\s*(#|//).*`)
)

// setupText returns all that can tell the CLI which service to use, and where its key is.
func (p *Provider) setupText(model string, host Host) string {
	parts := slices.Concat([]string{model, p.model}, p.entry.Command, p.entry.Args)
	parts = append(parts, encode(p.entry.DefaultArgs))
	for _, name := range slices.Sorted(maps.Keys(p.entry.MCPServers)) {
		parts = append(parts, referenceTo().FindAllString(encode(p.entry.MCPServers[name]), -1)...)
	}
	parts = append(parts, referenceTo().FindAllString(encode(p.entry.Hooks), -1)...)
	for _, template := range p.profile.Setup {
		if name, isVariable := strings.CutPrefix(template, "env:"); isVariable {
			value, _ := host.lookupEnv(name)
			parts = append(parts, value)
		} else if path := host.expand(template); path != "" {
			parts = append(parts, host.textOf(path))
		}
	}
	return strings.Join(parts, "\n")
}

var referenceTo = lazyRegexp(`\$\{?\w+`)

// textOf returns the text of settings files without their comments. What cannot be read has none.
func (h Host) textOf(path string) string {
	files, _ := h.readSettings(settingsFile{path: path})
	var text strings.Builder
	for _, f := range files {
		text.WriteString(commentLine().ReplaceAllString(f.text, "") + "\n")
	}
	return text.String()
}

func (p *Provider) cloudsInUse(setup string, host Host) []cloud {
	setup = strings.ToLower(setup)
	isOn := func(name string) bool {
		value, _ := host.lookupEnv(name)
		off := slices.Contains([]string{"", "0", "false"}, strings.ToLower(value))
		return !off && slices.Contains(p.profile.OtherKeys, name)
	}
	return slices.DeleteFunc(slices.Clone(clouds), func(c cloud) bool {
		mentioned := slices.ContainsFunc(c.words, func(word string) bool { return strings.Contains(setup, word) })
		return !mentioned && !slices.ContainsFunc(c.switches, isOn)
	})
}

// expand returns the path that a template with ${VAR} and ~ stands for, or "" if a variable is not set.
// Of the templates in "${A}/x or ${B}/y", the first that stands for a path counts.
func (h Host) expand(template string) string {
	if first, rest, hasMore := strings.Cut(template, " or ${"); hasMore {
		return cmp.Or(h.expand(first), h.expand("${"+rest))
	}
	path, err := config.Expand(template, h.lookupEnv)
	if err != nil || path == "" {
		return ""
	}
	if rest, inHome := strings.CutPrefix(path, "~"); inHome {
		path = h.Home() + rest
	}
	return filepath.Clean(path)
}

// expandAll is expand for a list. It leaves out the templates that stand for nothing.
func (h Host) expandAll(templates []string) []string {
	var list []string
	for _, template := range templates {
		template = strings.ReplaceAll(template, "{uid}", strconv.Itoa(os.Geteuid()))
		if path := h.expand(template); filepath.IsAbs(path) {
			list = append(list, path)
		}
	}
	return list
}
