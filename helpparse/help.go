package helpparse

// Help is what one help page says about a command.
type Help struct {
	Description string       `json:"description"`
	Flags       []Flag       `json:"flags"`
	Positionals []Positional `json:"positionals"`
	Subcommands []Subcommand `json:"subcommands"`
}

// Type is the kind of value that a flag takes.
type Type string

// The types that a flag can have. A flag that takes no value is a Boolean.
const (
	Boolean Type = "boolean"
	String  Type = "string"
	Integer Type = "integer"
	Number  Type = "number"
)

// Flag is one option, under all of its spellings.
type Flag struct {
	// Names holds every spelling with its dashes, negations included: -c, --color, --no-color.
	Names []string `json:"names"`
	// Negations are those of Names that turn the flag off. A lone --no-cache is not a negation.
	Negations  []string `json:"negations,omitempty"`
	TakesValue bool     `json:"takesValue"`
	// OptionalValue reports that the flag is also valid without its value.
	OptionalValue bool `json:"optionalValue,omitempty"`
	// ValueName is the placeholder that the page shows for the value, without brackets. It has
	// one word for each value: "NAME VALUE" takes two arguments, and <file name> gives "file_name".
	ValueName string `json:"valueName,omitempty"`
	// Attached reports that the page joins the value to one of the names: --name=VALUE or -nVALUE.
	Attached bool `json:"attached,omitempty"`
	// Joiner is the sign before an attached value, if it is not the usual one: ":" in --define:K=V.
	Joiner string `json:"joiner,omitempty"`
	// Guessed reports that only the wording of the description suggests a value.
	Guessed bool     `json:"guessed,omitempty"`
	Type    Type     `json:"type"`
	Choices []string `json:"choices"`
	Default string   `json:"default"`
	// Repeatable reports that the flag may be given several times, or takes a list.
	Repeatable  bool   `json:"repeatable"`
	Required    bool   `json:"required,omitempty"`
	Deprecated  bool   `json:"deprecated,omitempty"`
	Description string `json:"description"`
	// Source names the further page that [Help.Extend] found the flag on.
	Source string `json:"source,omitempty"`
	// Kin holds the other names in the flag's entry on that page, which may or may not be synonyms.
	Kin []string `json:"kin,omitempty"`
}

// Positional is an argument that is given without a flag.
type Positional struct {
	Name        string `json:"name"`
	Required    bool   `json:"required"`
	Repeatable  bool   `json:"repeatable"`
	Description string `json:"description"`
}

// Subcommand is a command that the page lists below this one.
type Subcommand struct {
	Name        string   `json:"name"`
	Aliases     []string `json:"aliases,omitempty"`
	Description string   `json:"description"`
	// Source names the further page that [Help.Extend] found the command on.
	Source string `json:"source,omitempty"`
}
