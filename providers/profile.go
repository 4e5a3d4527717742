package providers

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

//go:embed profiles/*.json
var profileFiles embed.FS

// profile holds the facts about one CLI. A flag is written as a list, the flag and then its values,
// and is left out when a {placeholder} in it is empty.
type profile struct {
	// Install, SignIn and Unreachable are the next steps that messages offer.
	Install, SignIn, Unreachable string
	// Advice maps a lower-case phrase of an error to the next step, for a refusal of the account itself.
	Advice map[string]string
	// ExecutableEnv names a variable that says where the program is.
	ExecutableEnv string
	DefaultAccess agent.Access
	// Driver names the Go code that states the rights and reads the output. See [drivers].
	Driver string
	// Rank orders the CLIs by how well they suit a read-only reviewer, from 1 on.
	Rank int

	// Keys names the variables that may hold the CLI's key, the usual one first.
	Keys []string
	// OtherKeys names the further variables that are the CLI's own, where * stands for any text.
	// KeysByModel reports that it finds the key of a model such as groq/llama in GROQ_API_KEY.
	OtherKeys   []string
	KeysByModel bool
	// Setup names the user's settings in which the CLI may be given a service and the variable with its
	// key. Each is a path as in Rules, or env:NAME for a variable.
	Setup []string
	// Dotenv names the files from which the CLI would load its keys, as Instructions does. The sandbox
	// hides those, so we pass on what they set for the CLI.
	Dotenv []string
	// Unheld says what of an access below full the CLI cannot hold itself, so that the sandbox does.
	// With OnlySecrets, that matters only while its folders hold a secret file.
	Unheld      string
	OnlySecrets bool
	State       state
	// ClientMarkers names the variables that the CLI sets for its children. We remove them, or an
	// agent would take itself for a child of the client that launched us.
	ClientMarkers []string
	// Instructions names the files and folders of standing instructions, below the agent's folder,
	// its parents and the home folder.
	Instructions []string
	// Protected names the files and folders, in lower case, in which a project can make the CLI
	// run a command. No editing agent may write them, whichever CLI it runs on.
	Protected []string
	// Rules names the files in which a person may have denied the CLI something, and that it would
	// skip or outrank as we run it. User's are paths, with ${VAR} and ~; Project's lie below each
	// folder from the project's root to the agent's. A last element such as *.toml matches many.
	Rules struct{ User, Project []string }
	// Project lists all else that the CLI loads from a project, and how that is kept off until it is approved.
	Project []projectRule
	// Managed names the files in which an administrator keeps the CLI's system settings.
	Managed []string
	// ExitsUnflushed reports that the CLI may exit before a pipe has taken all of its output.
	ExitsUnflushed bool

	// Subcommand starts the arguments and Last ends them.
	Subcommand, Last []string
	// Flags win over an entry's flags of the same name; Preferred ones give way.
	Flags, Preferred [][]string
	Env              map[string]string
	// Defaults is a settings file of the lowest precedence, named by a variable.
	Defaults *struct {
		Env     string
		Content json.RawMessage
	}

	Model []string
	// ModelAliases reports that the CLI knows opus, sonnet and haiku.
	ModelAliases bool
	// ModelFirst reports that the CLI takes the model as its first positional, and not by a flag.
	ModelFirst bool
	// MaxTurns and Effort are the flags for those keys of an agent file. Efforts lists the values
	// that Effort takes; without it, it takes any.
	MaxTurns, Effort, Efforts []string

	// Schema is the flag for the CLI's own structured output, with {schema} or {schemaFile}. MaxUSD is
	// that for its own cap on cost.
	Schema, MaxUSD []string

	Resume []string
	// UUIDSessions reports that the CLI takes any other id as a wish for a new conversation.
	UUIDSessions bool
	// DirFlag opens one more folder to the agent.
	DirFlag string
	// Persona lists the ways into the system role. Without one, the persona goes ahead of the prompt.
	Persona struct {
		Append, Replace, AppendInline, ReplaceInline *personaRoute
		// Expands is a regular expression for the ${placeholders} that the CLI replaces in a persona.
		Expands string
	}

	// CommandMarks holds the first characters that would make a prompt a command.
	CommandMarks string
	// Mentions reports that the CLI replaces @path with the file.
	Mentions bool
	// Images says how an image is attached. By is empty for a CLI that takes none.
	Images struct {
		By   string
		Flag []string
	}

	// Tools maps the common tool names to the CLI's own.
	Tools map[string][]string
	// Refusals holds lower-case phrases by which the CLI refuses a tool call. DenyRuleNotices holds
	// those among them that blame a deny rule.
	Refusals, DenyRuleNotices []string
	// Sandboxes reports that the refusals come from a sandbox, which full access goes without.
	Sandboxes bool
	// UnknownSession is a lower-case phrase of the error for a conversation that the CLI lacks.
	UnknownSession string
	// StartRaces are lower-case phrases of the errors that end one of two starts at the same moment.
	StartRaces []string
	// RetryNotice marks a line of stderr that announces another try at a failed request.
	RetryNotice string
	// RetryNoticeEnv makes the CLI print those lines. It is set only when another agent is waiting.
	RetryNoticeEnv map[string]string
	// Reports is "tokens" if the CLI reports those, "cost" if it reports that too, and else empty.
	Reports string
	// ExitCauses maps exit codes to the HTTP status that they stand for.
	ExitCauses map[int]int

	// Spellings groups flags that mean the same or exclude each other.
	Spellings [][]string
	// Repeatable flags add up. Unlisted ones work although the help omits them. Optional ones are
	// left out for a version of the CLI that lacks them, so none may be a restriction.
	Repeatable, Unlisted, Optional []string
	Widening                       []widening
	Warm                           *warmMode

	driver driver
	// invalid says why the profile cannot be used.
	invalid error
}

// state says what a CLI writes for itself. Paths are written as in Rules, and {uid} is the user's number.
type state struct {
	// Writes holds the folders that it needs, which have no setting that runs a program. Reads holds
	// further secret files of its own, and Makes the folders that it expects to find.
	Writes, Reads, Makes []string
	// Expects is a file that it adds to each of some folders that exists, and fails if it cannot. A
	// relative folder is looked for in the agent's own and in those above.
	Expects struct {
		In         []string
		Name, Text string
	}
	// Folder is one that does have such settings. The CLI gets a stand-in for it, which Variable names;
	// with Below, Variable names the folder above. The other lists are those of [sandbox.Home].
	Folder, Variable, Below         string
	Shared, Private, Logins, Beside []string
	// LoginKey is that of [sandbox.Home].
	LoginKey string
	// Settings names what in Folder, or below Writes, can run a program, for where no stand-in is needed.
	Settings []string
	// Keyring reports that it keeps a key in the desktop's keyring where there is one.
	Keyring bool
	// OnMacOS holds what else it writes there.
	OnMacOS []string
	// TempVariable names its temporary folder, if it ignores TMPDIR.
	TempVariable string
}

// The ways to attach an image.
const (
	imagesByBlock   = "block"   // in a stream-json message
	imagesByMention = "mention" // as an @path in the prompt
	imagesByFlag    = "flag"
	imagesByLink    = "link" // only over a [Link]
)

// The protocols of a [Link].
const (
	protocolStreamJSON = "stream-json"
	protocolACP        = "acp"
	protocolAppServer  = "app-server"
)

// personaRoute is a flag, or a variable that names the persona's file. With neither, the code that
// states the permissions passes the file on.
type personaRoute struct {
	Flag []string
	Env  string
}

// warmMode is how a CLI is run for many turns.
type warmMode struct {
	Protocol   string
	Subcommand []string
	Flags      [][]string
	// ModelInConfig reports that this mode has none of the one-shot mode's flags.
	ModelInConfig bool
	// CarriesMCP reports that only this mode can be given MCP servers.
	CarriesMCP bool
	// RetriesInSilence reports that this mode prints no RetryNotice.
	RetriesInSilence bool
	// UsageAtEnd reports that this mode says nothing of usage until the turn is over.
	UsageAtEnd bool
	// Ignores names the variables that only the one-shot mode reads.
	Ignores []string
	// Transcript matches the file, below the CLI's own folder, in which it records the {session}.
	Transcript string
	// Tolerates lists the flags of an entry that mean the same in this mode.
	Tolerates []string
	// Settings names the files that are read once, in the same folders as the instructions.
	Settings []string
}

// profiles returns the built-in profiles by name.
var profiles = sync.OnceValue(func() map[string]*profile {
	files, _ := profileFiles.ReadDir("profiles") // the files are embedded, so reading cannot fail
	byName := make(map[string]*profile, len(files))
	for _, f := range files {
		data, _ := profileFiles.ReadFile("profiles/" + f.Name())
		byName[strings.TrimSuffix(f.Name(), ".json")] = parseProfile(data)
	}
	return byName
})

// parseProfile marks a profile as invalid if it has any key or value that is not known, since
// ignoring one could drop a restriction.
func parseProfile(data []byte) *profile {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	p := &profile{}
	p.invalid = dec.Decode(p)
	if p.invalid == nil {
		p.invalid = p.validate()
	}
	p.driver = drivers()[p.Driver]
	return p
}

func (p *profile) validate() error {
	levels := []agent.Access{agent.ReadOnly, agent.Edit, agent.Full}
	problems := []error{
		oneOf("driver", p.Driver, slices.Sorted(maps.Keys(drivers()))...),
		oneOf("defaultAccess", cmp.Or(p.DefaultAccess, agent.ReadOnly), levels...),
		oneOf("reports", p.Reports, "", "tokens", "cost"),
		oneOf("images.by", p.Images.By, "", imagesByBlock, imagesByMention, imagesByFlag, imagesByLink),
	}
	if p.Warm != nil {
		problems = append(problems, oneOf("warm.protocol", p.Warm.Protocol, protocolStreamJSON, protocolACP, protocolAppServer))
	}
	for tool := range p.Tools {
		problems = append(problems, oneOf("tools", tool, agent.Tools()...))
	}
	for _, w := range p.Widening {
		problems = append(problems, oneOf("widening.effect", w.Effect, setsLevel, addsTools, listsTools, escapes, configures))
		if w.Level != "" || (w.Effect == setsLevel && w.Values == nil) {
			problems = append(problems, oneOf("widening.level", w.Level, levels...))
		}
		for _, level := range w.Values {
			problems = append(problems, oneOf("widening.values", level, levels...))
		}
	}
	return errors.Join(problems...)
}

func oneOf[S ~string](key string, value S, valid ...S) error {
	if slices.Contains(valid, value) {
		return nil
	}
	return fmt.Errorf("%s is %q, and must be one of %q", key, value, valid)
}

// fromEveryProfile joins one list of every profile, without repeats.
func fromEveryProfile(list func(*profile) []string) []string {
	var all []string
	for _, name := range Known() {
		all = append(all, list(profiles()[name])...)
	}
	return unique(all)
}

// optionalAmong returns those of the flags that may be left out.
func (p *profile) optionalAmong(flags []string) []string {
	return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !slices.Contains(p.Optional, flag) })
}

// family returns one name for all the spellings of a flag, its negation included.
func (p *profile) family(flag string) string {
	flag, _, _ = strings.Cut(flag, "=")
	for _, names := range p.Spellings {
		if slices.Contains(names, flag) {
			return names[0]
		}
	}
	if name, negated := strings.CutPrefix(flag, "--no-"); negated {
		return "--" + name
	}
	return flag
}

// among reports whether flag is one of names, however it is spelled.
func (p *profile) among(flag string, names []string) bool {
	family := p.family(flag)
	return slices.ContainsFunc(names, func(name string) bool { return p.family(name) == family })
}

// toolOf returns the common name of one of the CLI's tools, or "" if there is none.
func (p *profile) toolOf(native string) string {
	for tool, natives := range p.Tools {
		if slices.Contains(natives, native) {
			return tool
		}
	}
	return ""
}
