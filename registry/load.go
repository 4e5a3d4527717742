package registry

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// definition is one tool as it was written, before its program has been looked at.
type definition struct {
	name   string
	origin Origin
	entry  config.Entry
	// sub is the subcommand that the tool stands for, if any.
	sub []string
	// base is the folder that paths start from in the entry's file. It is empty if there is no file.
	base string
	// named reports that the launch command names the entry's file, or the folder that holds it.
	named bool
	// notices says why a reload kept this version.
	notices []config.Problem
}

func (d definition) runnable() bool { return !d.entry.Disabled && !d.entry.Broken() }

// sources is everything that was read from the launch command and from files.
type sources struct {
	config *config.Config
	// unreadable is set when the config file exists but could not be used at all.
	unreadable bool
	folders    []agentFolder
	// definitions is in order of precedence.
	definitions []definition
	problems    []config.Problem

	approvals trust.Approvals
	// approvalsStamp summarises the files that approvals was read from.
	approvalsStamp uint64
}

// agentFolder holds agent files, in which `cwd: .` means base.
type agentFolder struct {
	dir, base string
	optional  bool
	// named reports that the launch command names the folder, or the config that does.
	named bool
}

func load(opts Options) sources {
	cfg, err := config.Load(opts.Root, opts.ConfigPath)
	s := sources{config: cfg, unreadable: err != nil, problems: slices.Clone(cfg.Problems)}
	if err != nil {
		s.problems = append(s.problems, config.Problem{Message: err.Error()})
	}
	s.approvalsStamp = stampOf(opts.Approvals.Files())
	s.approvals, err = opts.Approvals.Read()
	if err != nil {
		s.problems = append(s.problems, config.Problem{Message: err.Error()})
	}
	s.add(definition{origin: fromConfig, base: filepath.Dir(cfg.Path), named: opts.ConfigPath != ""}, withoutDisabledCopies(cfg.Tools)...)

	s.folders = agentFolders(opts, cfg)
	for _, folder := range s.folders {
		if _, err := os.Stat(folder.dir); err != nil && folder.optional {
			continue
		}
		entries, problems := cfg.LoadAgents(folder.dir, folder.base, providers.AgentFileCLI)
		s.add(definition{origin: fromAgentFile, base: folder.base, named: folder.named}, entries...)
		s.problems = append(s.problems, problems...)
	}

	var names []string
	for _, d := range s.definitions {
		names = append(names, d.name)
	}
	s.add(definition{origin: fromConfig, base: filepath.Dir(cfg.LocalPath)}, cfg.LocalTools(opts.Root, names)...)

	for _, line := range opts.CLIs {
		command, err := CommandLine(line)
		if err != nil {
			s.problems = append(s.problems, config.Problem{Message: fmt.Sprintf("argument %q: %v", line, err)})
			continue
		}
		s.add(definition{origin: fromArgument}, config.Entry{Command: command})
	}

	if len(opts.CLIs) == 0 && cfg.Path == "" && !s.unreadable && len(s.definitions) == 0 {
		for _, name := range providers.Known() {
			s.add(definition{origin: fromDetection}, config.Entry{Command: []string{name}})
		}
	}
	return s
}

// withoutDisabledCopies leaves out each entry that is switched off and has the name of one that is on.
func withoutDisabledCopies(entries []config.Entry) []config.Entry {
	enabled := map[string]bool{}
	for _, e := range entries {
		if !e.Disabled {
			enabled[nameKey(e.ToolName())] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e config.Entry) bool { return e.Disabled && enabled[nameKey(e.ToolName())] })
}

// CommandLine splits a launch argument into words, unless it is the path of a file: the shell has
// already removed the quotes around one that holds spaces or backslashes.
func CommandLine(line string) ([]string, error) {
	if info, err := os.Stat(line); err == nil && !info.IsDir() && filepath.Base(line) != line {
		path, err := filepath.Abs(line)
		return []string{path}, err
	}
	return config.ParseCommand(line)
}

// agentFolderName is where a project keeps agent files unless it says otherwise.
const agentFolderName = "task-agents"

// FindRoot returns the nearest folder from dir up to the root of its repository that defines agents.
// It returns dir if there is none, or no repository.
func FindRoot(dir string) string {
	found := ""
	for _, folder := range paths.Ancestors(dir) {
		defines := config.Find(folder) != "" || !missing(config.LocalPath(folder, "")) || !missing(filepath.Join(folder, agentFolderName))
		if found == "" && defines {
			found = folder
		}
		if found == dir || !missing(filepath.Join(folder, ".git")) {
			return cmp.Or(found, dir)
		}
	}
	return dir
}

func agentFolders(opts Options, cfg *config.Config) []agentFolder {
	var folders []agentFolder
	add := func(folder agentFolder) {
		if !slices.ContainsFunc(folders, func(f agentFolder) bool { return f.dir == folder.dir }) {
			folders = append(folders, folder)
		}
	}
	for _, dir := range filepath.SplitList(opts.getenv("TASK_AGENTS_PATH")) {
		dir = strings.TrimSpace(dir)
		named := filepath.IsAbs(dir) // a relative one is in whichever project is opened
		if !named {
			dir = filepath.Join(opts.Root, dir)
		}
		dir = filepath.Clean(dir)
		add(agentFolder{dir: dir, base: filepath.Dir(dir), named: named})
	}
	for _, dir := range opts.AgentDirs {
		add(agentFolder{dir: filepath.Clean(dir), base: opts.Root, named: true})
	}
	for _, dir := range cfg.AgentDirs {
		add(agentFolder{dir: filepath.Clean(dir), base: opts.Root, named: opts.namesSettings(cfg)})
	}
	add(agentFolder{dir: filepath.Join(opts.Root, agentFolderName), base: opts.Root, optional: true})
	return folders
}

// add defines the entries, which all come from where from does.
func (s *sources) add(from definition, entries ...config.Entry) {
	for _, entry := range entries {
		for _, d := range define(from.origin, entry) {
			d.base, d.named = from.base, from.named && entry.OverriddenBy == ""
			s.definitions = append(s.definitions, d)
		}
	}
}

// define returns an entry's one tool, or a tool for each subcommand that it names.
func define(origin Origin, entry config.Entry) []definition {
	name := entry.ToolName()
	if len(entry.Subcommands) == 0 {
		return []definition{{name: name, origin: origin, entry: entry}}
	}
	if entry.Alias == "" {
		name = strings.TrimPrefix(name, "ask-")
	}
	definitions := make([]definition, len(entry.Subcommands))
	for i, line := range entry.Subcommands {
		sub := strings.Fields(line)
		definitions[i] = definition{name: config.ToolName(name + "-" + strings.Join(sub, "-")), origin: origin, entry: entry, sub: sub}
	}
	return definitions
}

// protected returns the files and folders that decide what agents may do.
func (s sources) protected(opts Options) []string {
	files := config.Candidates(opts.Root)
	files = append(files, s.config.Path, config.LocalPath(opts.Root, ""), config.LocalPath(opts.Root, opts.ConfigPath))
	files = slices.DeleteFunc(files, func(path string) bool { return path == "" })
	for _, folder := range s.folders {
		files = append(files, folder.dir)
	}
	for _, d := range s.definitions {
		if d.entry.MCPConfig != "" {
			files = append(files, d.entry.MCPConfig)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
