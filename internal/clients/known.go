package clients

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"time"
)

// toolTimeout outlasts the default limit on a run, so that the server's deadline comes first.
const toolTimeout = 31 * time.Minute

// client is what one MCP client needs.
type client struct {
	name   string
	format format
	// projectFile is empty for a client with no project settings.
	projectFile string
	userFile    func(machine) string
	// announcesRoot marks a client that tells a server its project, which then needs no --dir.
	announcesRoot bool
	// userDir is the --dir of an entry that serves every project, and userLimit says why there can
	// be none.
	userDir, userLimit string
	// hasWorkspaces marks a client that expands [WorkspaceFolder] in a project's settings. Another starts
	// a server in the project's folder.
	hasWorkspaces bool
	// trust says how to make the client accept a project's settings; keys, how to pass API keys; and
	// approval, how to let it call an editing agent unattended.
	trust, restart, keys, approval string
	// lists holds the settings that can switch a server off.
	lists func(client, machine) []serverList
}

func known() []client {
	const shellKeys = `A desktop app may not see your shell's variables: put any API key that your agents need under "env" in the entry.`
	timeout := []setting{{"timeout", toolTimeout.Milliseconds()}}
	stdio := []setting{{"type", "stdio"}}
	return []client{{
		name: "claude-code", format: jsonFormat{"mcpServers", stdio}, projectFile: ".mcp.json", announcesRoot: true, lists: claudeLists,
		userFile: func(m machine) string { return filepath.Join(m.folder("CLAUDE_CONFIG_DIR"), ".claude.json") },
		trust:    "Claude Code asks once whether to use this project's server: approve " + serverName + ".",
		restart:  "Restart Claude Code; `claude mcp list` shows the server.",
	}, {
		name: "claude-desktop", format: jsonFormat{"mcpServers", nil}, userFile: claudeDesktopFile, keys: shellKeys,
		restart: "Quit Claude Desktop fully and open it again; closing its window is not enough.",
	}, {
		name: "cursor", format: jsonFormat{"mcpServers", stdio}, projectFile: ".cursor/mcp.json", userDir: WorkspaceFolder, hasWorkspaces: true, keys: shellKeys,
		userFile: func(m machine) string { return filepath.Join(m.Home, ".cursor", "mcp.json") },
		restart:  "Restart Cursor, and turn " + serverName + " on in its MCP settings.",
	}, {
		name: "vscode", format: jsonFormat{"servers", stdio}, projectFile: ".vscode/mcp.json", hasWorkspaces: true, keys: shellKeys,
		userFile: func(m machine) string { return filepath.Join(m.appSettings(), "Code", "User", "mcp.json") },
		restart:  `In VS Code, open a folder, run "MCP: List Servers", start ` + serverName + " and trust it.",
		// It refuses to start a user's server whose entry holds ${workspaceFolder}.
		userLimit: "VS Code starts this entry in your home folder, where agents cannot edit and know no project. " +
			"For a project's agents, run install there without --user.",
	}, {
		name: "gemini", format: jsonFormat{"mcpServers", timeout}, projectFile: ".gemini/settings.json", lists: geminiLists,
		userFile: func(m machine) string { return filepath.Join(m.folder("GEMINI_CLI_HOME"), ".gemini", "settings.json") },
		trust:    "Gemini CLI reads a project's settings only in a trusted folder: start gemini here and trust it.",
		restart:  "Restart gemini; `gemini mcp list` shows the server, which starts only in a trusted folder.",
		keys:     `Gemini CLI hides API keys from servers. Name those that your agents need in the entry: "env": {"ANTHROPIC_API_KEY": "$ANTHROPIC_API_KEY"}.`,
	}, {
		name: "qwen", format: jsonFormat{"mcpServers", timeout}, projectFile: ".qwen/settings.json", lists: geminiLists,
		userFile: func(m machine) string { return filepath.Join(m.folder("QWEN_HOME", ".qwen"), "settings.json") },
		trust:    "Qwen Code uses a project's server only once it is approved: run `qwen mcp approve " + serverName + "`.",
		restart:  "Restart qwen; `qwen mcp list` shows the server.",
	}, {
		name: "codex", format: tomlFormat{}, projectFile: ".codex/config.toml",
		userFile: func(m machine) string { return filepath.Join(m.folder("CODEX_HOME", ".codex"), "config.toml") },
		trust:    "Codex reads a project's settings only once it is trusted: start codex here and trust the folder, or install with --user.",
		approval: `"codex exec" cannot ask, so it declines to call an agent that may edit. To allow that, add to the entry: default_tools_approval_mode = "approve"`,
		restart:  "Restart codex; `codex mcp list` shows the server.",
		keys:     `Codex hides most variables from servers. Name those that your agents need in the entry: env_vars = ["ANTHROPIC_API_KEY"].`,
	}}
}

// location is the settings file to edit, and what follows from that choice.
type location struct {
	path string
	perm fs.FileMode
	// dir is the server's --dir, or empty.
	dir  string
	note string
}

func (c client) locate(m machine) location {
	switch {
	case c.projectFile == "":
		return location{path: c.userFile(m), perm: 0o600, dir: m.Root, note: "This client has no project settings, so its agents work in " + m.Root + "."}
	case m.User:
		return location{path: c.userFile(m), perm: 0o600, dir: c.userDir, note: c.userLimit}
	}
	place := location{path: filepath.Join(m.Root, c.projectFile), perm: 0o644, note: c.trust}
	switch {
	case m.Portable && c.hasWorkspaces:
		place.dir = WorkspaceFolder
	case !m.Portable && !c.announcesRoot:
		place.dir = m.Root
	}
	return place
}

// machine is the system that a client runs on.
type machine struct {
	Options
	goos string
}

// folder returns the folder that a variable names or, without it, one below the home folder.
func (m machine) folder(variable string, belowHome ...string) string {
	return cmp.Or(m.Getenv(variable), filepath.Join(m.Home, filepath.Join(belowHome...)))
}

// appSettings returns the folder where desktop apps keep their settings.
func (m machine) appSettings() string {
	switch m.goos {
	case "darwin":
		return filepath.Join(m.Home, "Library", "Application Support")
	case "windows":
		return m.folder("APPDATA", "AppData", "Roaming")
	default:
		return m.folder("XDG_CONFIG_HOME", ".config")
	}
}

func (m machine) localAppData() string { return m.folder("LOCALAPPDATA", "AppData", "Local") }

func claudeDesktopFile(m machine) string {
	dir := filepath.Join(m.appSettings(), "Claude")
	if m.goos == "windows" {
		// The packaged (MSIX) app sees a private copy of the roaming folder.
		packaged, _ := filepath.Glob(filepath.Join(m.localAppData(), "Packages", "Claude_*", "LocalCache", "Roaming", "Claude"))
		if len(packaged) > 0 {
			dir = packaged[0]
		}
	}
	return filepath.Join(dir, "claude_desktop_config.json")
}
