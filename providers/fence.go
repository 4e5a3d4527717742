package providers

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
)

// Fence is what the sandbox is to hold of a plan. Its Sandboxed is false for a plan that runs without.
type Fence struct {
	// Rights holds the agent's, and the paths that the CLI needs for itself.
	agent.Rights
	// Makes holds the folders to make first, since the CLI could not.
	Makes []string
	// Seeds maps the files to make first, if they are missing and their folder is not, to their text.
	Seeds map[string]string
	Home  sandbox.Home
	// Nested and ClosedLinks are those of [sandbox.Policy].
	Nested      bool
	ClosedLinks []string
	// TempVariable is a further variable that must name the temporary folder.
	TempVariable string
	// Secrets makes plans differ, and so replaces a warm process, when a secret file appears.
	Secrets []string
}

// folders returns the folders that the agent works in.
func (t *Turn) folders() []string { return append([]string{t.req.Dir}, t.grant.Folders...) }

// secretFiles returns the list of secret files as it applies to the turn.
func (t *Turn) secretFiles() secret.Files { return secret.FilesOf(t.req.Env, t.grant.NamedPaths()) }

// closedFiles returns the secret files in the turn's folders. An agent that can do all has none.
func (d *draft) closedFiles() []string {
	if d.rights.Open || d.rights.GrantsAll("Bash") || d.host.Sandbox == nil {
		return nil
	}
	return d.turn.secrets()
}

// closedGlobs returns those and the ones in the home folder, in the form of [draft.protectedGlobs].
func (d *draft) closedGlobs() []string {
	if d.rights.Open || d.rights.GrantsAll("Bash") || d.host.Sandbox == nil {
		return nil
	}
	var globs []string
	for _, path := range unique(slices.Concat(d.turn.secrets(), d.turn.secretFiles().InHome())) {
		holdsOpened := slices.ContainsFunc(d.rights.NamedPaths(), func(open string) bool { return paths.Within(path, open) })
		if !holdsOpened {
			globs = append(globs, absoluteGlob(path), absoluteGlob(path)+"/**")
		}
	}
	return globs
}

// wantsSandbox reports whether the turn is to run in the sandbox, if the machine has one.
func (d *draft) wantsSandbox() bool {
	switch {
	case d.rights.Sandboxed:
		return true
	case d.entry.Sandbox != nil || !d.knowsState():
		return false
	}
	return d.turn.visits() || (d.profile.OnlySecrets && d.rights.Reach != agent.Full && len(d.closedFiles()) > 0)
}

// planFence decides whether the turn runs in the sandbox, and opens what the CLI needs there.
func (d *draft) planFence() {
	if d.host.Sandbox == nil || !d.wantsSandbox() || !d.host.Sandbox().Holds() {
		return
	}
	machine := d.host.Sandbox()
	// A CLI's own sandbox also keeps its commands from the network and from its login, so it stays on.
	ownSandbox := d.profile.Sandboxes && d.rights.Level != agent.Full && machine.AllowsOthers()
	if ownSandbox && !machine.Namespaces {
		d.leavesFenceToCLI = true
		return
	}
	f := &d.Fence
	f.Rights, f.Nested, f.Secrets = d.rights, ownSandbox, d.turn.secrets()
	f.Sandboxed = true
	f.Read, f.Write, f.Protected = slices.Clone(f.Read), slices.Clone(f.Write), slices.Clone(f.Protected)
	if d.entry.ProviderType == config.ProviderCustom {
		return
	}
	f.Offline = false // a model needs the network
	if d.turn.grant.flagReach.Exceeds(agent.ReadOnly) && !d.req.ReadOnly {
		f.Level = agent.Full // a flag such as aider's --auto-commits has git write
	}
	for _, o := range d.turn.grant.options {
		if d.profile.among(o.name(), []string{"--add-dir", d.profile.DirFlag}) {
			for _, dir := range o.values() {
				f.Folders = append(slices.Clip(f.Folders), d.turn.absolute(dir))
			}
		}
	}
	d.openState(machine)
	d.openClouds()
	d.passDotenv()
}

// openState opens the CLI's own files.
func (d *draft) openState(machine sandbox.Machine) {
	s, f := d.profile.State, &d.Fence
	f.TempVariable, f.Seeds = s.TempVariable, d.seeds()
	f.Read = append(f.Read, d.host.expandAll(s.Reads)...)
	if f.Level != agent.Full {
		for name, value := range s.Env {
			d.Env[name] = strings.ReplaceAll(value, "{scratch}", d.workFolder())
		}
	}
	own, folder := append(d.host.expandAll(s.Writes), d.workFolder()), d.host.expand(s.Folder)
	switch {
	case folder == "":
	case machine.Seatbelt || f.Nested: // these can keep the settings in a folder that is open
		own = append(own, folder)
		f.Read = append(f.Read, d.host.expandAll(s.Beside)...)
		for _, name := range append([]string{".env"}, s.Logins...) {
			f.Read = append(f.Read, filepath.Join(folder, name))
		}
	default:
		standIn := filepath.Join(d.host.Scratch, "home")
		d.Env[s.Variable] = standIn
		f.Home = sandbox.Home{
			Real: folder, StandIn: filepath.Join(standIn, s.Below),
			Shared: s.Shared, Private: s.Private, Logins: s.Logins, Beside: d.host.expandAll(s.Beside),
		}
		f.Makes = append(f.Makes, folder)
	}
	for _, folder := range own {
		for _, name := range s.Settings {
			f.Protected = append(f.Protected, filepath.Join(folder, name))
		}
	}
	f.Makes = slices.Concat(f.Makes, own, d.host.expandAll(s.Makes))
	f.Write = append(f.Write, own...)
	// The session bus leads out of the sandbox, but only a command could use it for that.
	if s.Keyring && !d.rights.Grants("Bash") {
		address, _ := d.host.lookupEnv("DBUS_SESSION_BUS_ADDRESS")
		socket, _, _ := strings.Cut(strings.TrimPrefix(address, "unix:path="), ",")
		f.Write = append(f.Write, d.host.expandAll([]string{socket, "${XDG_RUNTIME_DIR}/bus"})...)
	}
	if machine.Seatbelt {
		f.Write = append(f.Write, d.host.expandAll(s.OnMacOS)...)
	}
}

// workFolder returns the folder for what the CLI writes and nobody needs later. In the sandbox that is
// not the scratch folder itself, whose files hold its restrictions.
func (d *draft) workFolder() string {
	if !d.Fence.Sandboxed {
		return d.host.Scratch
	}
	return filepath.Join(d.host.Scratch, "work")
}

// seeds returns the files that the CLI expects.
func (d *draft) seeds() map[string]string {
	expects, seeds := d.profile.State.Expects, map[string]string{}
	for _, template := range expects.In {
		folders := []string{d.host.expand(template)}
		if filepath.IsLocal(folders[0]) {
			name := folders[0]
			folders = nil
			for _, above := range paths.Ancestors(d.req.Dir) {
				folders = append(folders, filepath.Join(above, name))
			}
		}
		for _, folder := range folders {
			if folder != "" {
				seeds[filepath.Join(folder, expects.Name)] = expects.Text
			}
		}
	}
	return seeds
}

// openClouds opens the logins of the clouds that host the CLI's model.
func (d *draft) openClouds() {
	for _, c := range d.cloudsInUse(d.setupText(d.turn.model, d.host), d.host) {
		d.Fence.Read = append(d.Fence.Read, d.host.expandAll(c.folders)...)
		d.Fence.Write = append(d.Fence.Write, d.host.expandAll(c.caches)...)
	}
}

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

// linksOut returns the links in the agent's folders that lead out of them.
func (d *draft) linksOut() []string {
	if d.rights.GrantsAll("Bash") || d.host.Sandbox == nil {
		return nil
	}
	opened := d.rights.NamedPaths()
	return slices.DeleteFunc(secret.Candidates(d.turn.folders()...), func(path string) bool {
		target := paths.Resolve(path)
		return d.turn.isInside(target) || slices.ContainsFunc(opened, func(open string) bool { return paths.Within(paths.Resolve(open), target) })
	})
}

// NotHeld returns what of the agent's access neither its CLI nor the machine's sandbox holds.
func (p *Provider) NotHeld() []string {
	g := p.grant
	var needs []string
	if p.profile.Unheld != "" && g.Reach != agent.Full {
		needs = append(needs, p.profile.Unheld)
	}
	if p.entry.Worktree && g.Reach.Exceeds(agent.Edit) {
		needs = append(needs, "writes outside its worktree")
	}
	onDemand := len(needs) > 0 && p.profile.OnlySecrets && p.entry.Sandbox == nil && p.knowsState()
	if (!g.Sandboxed && !onDemand) || !sandbox.Available() {
		return needs
	}
	machine := sandbox.Local()
	gaps := machine.Gaps(g.Level != agent.ReadOnly)
	if p.profile.Sandboxes && g.Level != agent.Full && !machine.AllowsOthers() {
		gaps = append(gaps, "its commands' use of the network")
	}
	return gaps
}
