// Package config reads, validates and edits ai-tools.json, and reads markdown agent files.
//
// Both kinds of file become a tree of values with their line numbers, which is checked against
// schema.json and read into the same [Entry]. A mistake is a [Problem] on the entry or section that
// holds it, and spares the rest. What might be a mistyped restriction makes its entry unavailable,
// so no slip gives an agent more rights. The package starts no program.
package config

import (
	"fmt"
	"time"
)

// Config is a project's ai-tools.json, with defaults applied and paths made absolute.
type Config struct {
	// Path is the file that was read, or empty when the project has none.
	Path string
	// LocalPath is the [LocalFile] that was read, or empty. HasLocalSettings reports that it sets more than entries.
	LocalPath        string
	HasLocalSettings bool

	Tools []Entry
	Teams []Team
	// Prices is by model.
	Prices    map[string]Price
	AgentDirs []string
	Security  Security
	Limits    Limits
	// Knowledge is nil unless the file configures it.
	Knowledge *Knowledge
	// Problems holds what is wrong outside any one entry.
	Problems []Problem

	local *overrides
}

// Security narrows what a calling model may do.
type Security struct {
	AllowedCommands []string
	DangerousFlags  []string
}

// Limits bounds the work that one server does.
type Limits struct {
	Concurrency int
	// Wait is zero unless the file sets it, because its default depends on the client.
	Wait  time.Duration
	Warm  int
	Depth int
	// Daily is for the project, over all its servers.
	Daily Budget
}

// DefaultLimits returns the limits of a project that sets none.
func DefaultLimits() Limits { return Limits{Concurrency: 8, Warm: 3, Depth: 2} }

// Position is a place in a file. Line is zero when the whole file is meant.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Problem is something that a person should fix, and where.
type Problem struct {
	Position
	Message string
	// Warning marks a problem that does not stop its subject from being used.
	Warning bool
}

func (p Problem) Error() string {
	if p.File == "" {
		return p.Message
	}
	return p.String() + ": " + p.Message
}
