package providers

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

func codexDriver() driver {
	return driver{check: checkCodex, restrict: restrictCodex, newDecoder: newCodexDecoder, recoverUsage: recoverCodexUsage, takesSchema: isStrict}
}

func checkCodex(p *Provider, r *grant) error {
	if r.Denies("Bash") {
		return errors.New("disallowedTools Bash, since it reads and edits through its shell; use access, which sandboxes the shell")
	}
	for name, s := range p.entry.MCPServers {
		if s.Type == "sse" || strings.ContainsAny(name, `.="' `) {
			return fmt.Errorf("mcpConfig server %q; it takes only stdio and HTTP servers with plain names", name)
		}
	}
	for _, server := range agent.Servers(r.Deny) {
		if _, own := p.entry.MCPServers[server]; !own {
			return fmt.Errorf("disallowedTools for the MCP server %q, which is not in mcpConfig", server)
		}
	}
	return checkModes(r)
}

// restrictCodex picks a sandbox, which the operating system enforces.
func restrictCodex(d *draft) error {
	if err := d.loadCodexRules(); err != nil {
		return err
	}
	d.chooseCodexSandbox()
	if d.rights.Level != agent.Full {
		// What the sandbox stops is then put to us and refused, and not to a model that may allow it.
		d.require("-c", `approvals_reviewer="user"`)
	}
	if !d.rights.Grants("WebSearch") {
		d.require("-c", `web_search="disabled"`)
	}
	if !d.rights.Grants("Agent") {
		d.require("--disable", "multi_agent")
	}
	own, err := d.mcpServers(d.host)
	for _, s := range own {
		if !d.rights.Denies("mcp__" + s.name) {
			err = errors.Join(err, d.codexServer(s))
		}
	}
	if d.linked {
		d.restateForAppServer()
	}
	return err
}

// restateForAppServer turns the flags that only `codex exec` has into settings.
func (d *draft) restateForAppServer() {
	var required []option
	var roots []string
	for _, o := range slices.Concat(d.preferred, d.required) {
		switch o.name() {
		case "--sandbox":
			required = append(required, option{"-c", "sandbox_mode=" + quote(o[1])})
		case "--add-dir":
			roots = append(roots, o[1])
		default:
			required = append(required, o)
		}
	}
	d.preferred, d.required = nil, required
	if len(roots) > 0 {
		d.require("-c", "sandbox_workspace_write.writable_roots="+encode(roots))
	}
	if d.turn.model != "" {
		d.require("-c", "model="+quote(d.turn.model))
	}
}

// codexSandboxType returns the app-server's name for the sandbox that a plan's arguments ask for.
func codexSandboxType(args []string) string {
	for mode, name := range map[string]string{"workspace-write": "workspaceWrite", "danger-full-access": "dangerFullAccess"} {
		if slices.Contains(args, "sandbox_mode="+quote(mode)) {
			return name
		}
	}
	return "readOnly"
}

func (d *draft) chooseCodexSandbox() {
	switch {
	case d.leavesFenceToCLI:
		d.defineCodexPermissions()
	case d.rights.Level == agent.Full:
		d.prefer("--sandbox", "danger-full-access")
	case d.Fence.Sandboxed && !d.Fence.Nested:
		d.require("--sandbox", "danger-full-access") // its own cannot start here, and ours holds the access
	case d.rights.Level == agent.ReadOnly:
		d.prefer("--sandbox", "read-only")
	default:
		d.prefer("--sandbox", "workspace-write")
	}
	if d.Fence.Nested && d.rights.Level == agent.Edit {
		d.require("-c", "sandbox_workspace_write.exclude_slash_tmp=true") // it fails on a folder that it cannot write
		for _, path := range d.rights.Write {
			d.require("--add-dir", path)
		}
	}
	if d.rights.Level == agent.Edit {
		for _, dir := range d.dirs {
			d.require("--add-dir", dir)
		}
	}
}

// defineCodexPermissions has codex's own sandbox hide the secret files and protect the settings.
func (d *draft) defineCodexPermissions() {
	base, mode := ":read-only", "read-only"
	var entries []string
	if d.rights.Level == agent.Edit {
		base, mode = ":workspace", "workspace-write"
		protected := slices.Clone(d.rights.Protected)
		for _, name := range d.rights.ProtectedNames {
			protected = append(protected, filepath.Join(d.req.Dir, name))
		}
		for _, path := range unique(protected) {
			if d.turn.isInside(path) && d.host.exists(path) {
				entries = append(entries, quote(path)+`="read"`)
			}
		}
		for _, path := range d.rights.Write {
			entries = append(entries, quote(path)+`="write"`)
		}
	}
	var closed []string
	for _, path := range slices.Concat(d.turn.secrets(), d.turn.secretFiles().InHome()) {
		closed = append(closed, quote(paths.Resolve(path))+`="deny"`)
	}
	entries = append(entries, unique(closed)...)

	// A --sandbox would outrank the profile. The mode is for a codex that is too old to have profiles.
	turn := *d.turn
	turn.grant.options = slices.DeleteFunc(slices.Clone(turn.grant.options), func(o option) bool { return d.profile.among(o.name(), []string{"--sandbox"}) })
	d.turn = &turn
	d.require("-c", "sandbox_mode="+quote(mode))
	d.require("-c", `default_permissions="agent-factory"`)
	d.require("-c", fmt.Sprintf("permissions.agent-factory={extends=%q,filesystem={%s}}", base, strings.Join(entries, ",")))
}

// codexServer describes a server in arguments, and hands its secrets over in variables.
func (d *draft) codexServer(s namedServer) error {
	set := func(key, value string) { d.require("-c", "mcp_servers."+s.name+"."+key+"="+value) }
	set("default_tools_approval_mode", `"approve"`)
	if tools := toolsOfServer(d.rights.Allow, s.name); tools != nil {
		set("enabled_tools", encode(tools))
	}
	if tools := toolsOfServer(d.rights.Deny, s.name); tools != nil {
		set("disabled_tools", encode(tools))
	}
	if s.URL != "" {
		set("url", quote(s.URL))
		for _, header := range slices.Sorted(maps.Keys(s.Headers)) {
			variable := fmt.Sprintf("AGENT_FACTORY_MCP_SECRET_%d", len(d.Env))
			d.Env[variable] = s.Headers[header]
			set("env_http_headers."+header, quote(variable))
		}
		return nil
	}
	set("command", quote(s.Command))
	set("args", encode(s.Args))
	if s.Cwd != "" {
		set("cwd", quote(s.Cwd))
	}
	for name, value := range s.Env {
		if other, taken := d.Env[name]; taken && other != value {
			return fmt.Errorf("mcpConfig: codex cannot give %s a different value for each server; rename one", name)
		}
		d.Env[name] = value
	}
	if len(s.Env) > 0 {
		set("env_vars", encode(slices.Sorted(maps.Keys(s.Env))))
	}
	return nil
}

// toolsOfServer returns the tools that rules name on a server, or nil if they cover all or none.
func toolsOfServer(rules []agent.Rule, name string) []string {
	var tools []string
	for _, r := range rules {
		if server, tool, ok := r.MCP(); ok && server == name {
			if tool == "" {
				return nil
			}
			tools = append(tools, tool)
		}
	}
	return tools
}
