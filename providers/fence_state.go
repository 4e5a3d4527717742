package providers

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
)

// openState opens the CLI's own files.
func (d *draft) openState(machine sandbox.Machine) {
	s, f := d.profile.State, &d.Fence
	f.TempVariable, f.Seeds = s.TempVariable, d.seeds()
	f.Read = append(f.Read, d.host.expandAll(s.Reads)...)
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
		f.Home = d.home()
		d.Env[s.Variable] = filepath.Join(d.host.Scratch, standInFolder)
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

// The folders below the scratch folder that a CLI writes.
const standInFolder, sandboxedWork = "home", "work"

// home returns a stand-in for the CLI's own folder.
func (d *draft) home() sandbox.Home {
	s := d.profile.State
	return sandbox.Home{
		Real: d.host.expand(s.Folder), StandIn: filepath.Join(d.host.Scratch, standInFolder, s.Below),
		Shared: s.Shared, Private: s.Private, Logins: s.Logins, LoginKey: s.LoginKey, Beside: d.host.expandAll(s.Beside),
	}
}

// workFolder returns the folder for what the CLI writes and nobody needs later. In the sandbox that is
// not the scratch folder itself, whose files hold its restrictions.
func (d *draft) workFolder() string {
	if !d.Fence.Sandboxed {
		return d.host.Scratch
	}
	return filepath.Join(d.host.Scratch, sandboxedWork)
}

// workFolder returns the folder that [draft.workFolder] chose, once the CLI has been started.
func (h Host) workFolder() string {
	if folder := filepath.Join(h.Scratch, sandboxedWork); h.exists(folder) {
		return folder
	}
	return h.Scratch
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
