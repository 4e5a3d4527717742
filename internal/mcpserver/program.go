package mcpserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// maxProgramTool bounds the whole definition of an ordinary program's tool.
const maxProgramTool = 7900

// programProperties returns the arguments of an ordinary program's tool, which fit into budget bytes.
// isolates says whether any agent has a worktree to work in.
func programProperties(a *registry.Agent, isolates bool, budget int) []property {
	if a.Entry.Parameters != nil {
		properties := parameterProperties(a.Entry.Parameters)
		if isolates && !a.Tool.Takes("worktree") {
			properties = append(properties, worktreeArg())
		}
		return properties
	}

	fixed := []property{listArg("args", positionalsText(a.Tool.Help)), stringArg("stdin", "Text for standard input.")}
	further := `Further flags by name, such as {"name": "value", "switch": true}.`
	if subcommands := a.Tool.Help.Subcommands; len(subcommands) > 0 {
		names := make([]string, len(subcommands))
		for i, sub := range subcommands {
			names[i] = sub.Name
		}
		fixed = append(fixed, stringArg("subcommand", clip("Such as: "+strings.Join(names, ", "), 1200)))
		further = `The subcommand's flags by name, such as {"name": "value", "switch": true}; {"help": true} lists them.`
	}
	own := []property{nameArg("cwd", "A folder of the project to run in."), backgroundArg()}
	if isolates {
		own = append(own, worktreeArg())
	}
	// A program's own flag of such a name keeps it.
	fixed = append(fixed, slices.DeleteFunc(own, func(p property) bool { return a.Tool.Takes(p.name) })...)
	fixed = append(fixed, property{name: "flags", Type: "object", Description: further})

	flags, listing := fitFlags(a.Tool.Params, budget-len(`"inputSchema":`)-len(inputSchema(fixed)))
	fixed[len(fixed)-1].Description += listing
	return append(fixed, flags...)
}

// parameterProperties returns the arguments of a tool whose command line is a template.
func parameterProperties(parameters []config.Parameter) []property {
	properties := make([]property, len(parameters))
	for i, p := range parameters {
		properties[i] = property{name: p.Name, Type: p.Type, Description: p.Description, required: p.Default == nil}
		if p.Type == "string" {
			properties[i].Enum = p.Enum
		} else if len(p.Enum) > 0 { // some clients refuse an enum of anything but strings
			properties[i].Description = strings.TrimSpace(p.Description + " (one of " + strings.Join(p.Enum, ", ") + ")")
		}
		if p.Default != nil && p.Type == "string" {
			properties[i].Default = encode(*p.Default)
		} else if p.Default != nil {
			properties[i].Default = json.RawMessage(*p.Default)
		}
	}
	return properties
}

func positionalsText(help *helpparse.Help) string {
	var names []string
	for _, p := range help.Positionals {
		name := p.Name
		if p.Repeatable {
			name += "..."
		}
		if !p.Required {
			name = "[" + name + "]"
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return "Positional arguments, never flags."
	}
	return clip("Positional arguments, never flags: "+strings.Join(names, " "), 300)
}

// listingRoom is what a listing needs beside its names.
const listingRoom = 120

// fitFlags offers each flag within budget bytes: as a typed argument, or else by its name in the
// listing, which goes into the description of "flags". The names come first. What room they leave goes
// to typing the flags in their order, with descriptions as long as lets all those of the program's own
// help page be typed. The flags that are not typed are still returned, as unlisted properties.
func fitFlags(params []cliargs.Param, budget int) (properties []property, listing string) {
	params = slices.Clone(params)
	slices.SortStableFunc(params, func(x, y cliargs.Param) int { return flagRank(x) - flagRank(y) })
	names := make([]string, len(params))
	spare := budget - listingRoom
	for i, param := range params {
		names[i] = listedName(param.Flag)
		spare -= len(names[i]) + len(" ")
	}

	var length int
	for _, length = range []int{maxFlagDescription, 100, 60, 30, 0} {
		properties = properties[:0]
		left := spare
		for i, param := range params {
			p := programFlag(param, length)
			left -= len(encode(p.name)) + len(encode(p)) + len(":,") - len(names[i]) - len(" ")
			if left < 0 {
				break
			}
			properties = append(properties, p)
		}
		if n := len(properties); n == len(params) || length <= 100 && flagRank(params[n]) > ownFlag {
			break
		}
	}

	typed := len(properties)
	for _, param := range params[typed:] {
		p := programFlag(param, length)
		p.unlisted = true
		properties = append(properties, p)
	}
	return properties, listFlags(params[typed:], names[typed:], max(-spare, 0))
}

// The ranks of flags, from those that a tool can least do without.
const (
	requiredFlag = iota
	ownFlag
	furtherFlag
	deprecatedFlag
)

func flagRank(p cliargs.Param) int {
	switch {
	case p.Flag.Required:
		return requiredFlag
	case p.Flag.Deprecated:
		return deprecatedFlag
	case p.Flag.Source != "":
		return furtherFlag
	}
	return ownFlag
}

// programFlag is [flagProperty] with the short name by which people know the flag.
func programFlag(param cliargs.Param, length int) property {
	p := flagProperty(param, length)
	p.alsoInFlags = true
	if short := param.Flag.Abbreviation(); short != "" {
		p.Description = strings.TrimSpace("(" + short + ") " + p.Description)
	}
	return p
}

func listedName(flag cliargs.Flag) string {
	if short := flag.Abbreviation(); short != "" {
		return flag.Spelling() + " (" + short + ")"
	}
	return flag.Spelling()
}

// listFlags lists the flags by their names, less excess bytes of them. The longest names from further
// pages are left out first, since the flags in daily use tend to have short ones.
func listFlags(params []cliargs.Param, names []string, excess int) string {
	order := make([]int, len(params))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(x, y int) int {
		return cmp.Or(flagRank(params[x])-flagRank(params[y]), len(params[x].Name)-len(params[y].Name))
	})
	for excess > 0 && len(order) > 0 {
		excess -= len(names[order[len(order)-1]]) + len(" ")
		order = order[:len(order)-1]
	}
	slices.Sort(order)

	var switches, valued []string
	for _, i := range order {
		if params[i].Type() == helpparse.Boolean {
			switches = append(switches, names[i])
		} else {
			valued = append(valued, names[i])
		}
	}
	listing := ""
	if len(switches) > 0 {
		listing += "\nThe program's other switches: " + strings.Join(switches, " ")
	}
	if len(valued) > 0 {
		listing += "\nIts other flags with a value: " + strings.Join(valued, " ")
	}
	if omitted := len(params) - len(order); omitted > 0 {
		listing += fmt.Sprintf("\n%d more have no room here.", omitted)
	}
	return listing
}
