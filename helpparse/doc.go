// Package helpparse reads a program's --help text into flags, positionals and subcommands. It needs only
// the standard library, and never runs or recognises a particular program.
//
//	help := helpparse.Parse(text).Extend("manual", manualPage)
//
// It reads yargs, commander, cobra, kong, urfave/cli, Go's flag, clap, argparse, optparse, click, rich,
// getopt, CLI11, git's style, hand-written tables and manual pages, whatever their colours and width.
// Only English is understood.
//
// # Flags
//
//	-c, --color   -c|--color                one flag with both Names
//	--[no-]color   --fast / --safe          one flag, with the second name also in Negations
//	--out FILE   --out <file>   [string]    TakesValue
//	--out=FILE   -oFILE   --define:K=V      Attached; the colon is the Joiner
//	"Path to ..."   [8080]                  TakesValue and Guessed, on a page without placeholders
//	--color[=WHEN]   --resume [id]          OptionalValue
//	int   INTEGER   N   NUM   --height=10   Integer
//	float   <number>   [number]             Number
//	<dir>...   strings   [array]   [count]  Repeatable, as is "more than once"
//	[default: x]   "Defaults to x."         Default, if that is one word
//	[required]                              Required, as is one outside brackets in the only usage form
//	[deprecated]   "Deprecated: ..."        Deprecated
//	-NUM   --no-OPTION   --GTYPE-format     left out, as is a name that is cut short
//
// An N or NUM is no Integer if its description is missing or tells of suffixes or fractions. A --no-color
// with an entry of its own is a flag of its own. A flag that only the usage line names is listed too,
// and [-46Aa] there is four flags. No name belongs to two flags: the first entry keeps it.
//
// A further page adds each long name as a flag of its own, because manuals put --author and --committer
// under one heading.
//
// # Choices
//
// A wrong set would bar valid calls, so Choices is filled only from:
//
//   - a placeholder or tag, such as {a,b}, a|b or [possible values: ...], but not <data|filename>, whose
//     items are placeholders themselves;
//   - a list or table that is announced as whole: "one of", "valid values are";
//   - a bare list such as (low, medium, high), if its items are quoted, it holds the default, or the flag
//     is a mode, format, level or the like.
//
// A list in prose is dropped if it gives examples, trails off, lacks the default, or is one of several.
//
// # Positionals and subcommands
//
// Positionals take their order and arity from the first usage form that has any, and their descriptions
// from an arguments section. One that another form does without is not required. A lower-case word after
// the program's name, as in "usage: kiln batch", reads as part of the command.
//
// Subcommands come from command sections and groups, from the rows below a {a,b} placeholder, and
// otherwise from usage forms that start with different words. Help topics are left out, and "glaze add"
// counts as "glaze".
//
// # The stages
//
//  1. Reduce the text to plain lines: normalise.go, manual.go.
//  2. Cut it into usage forms, sections and entries: page.go, section.go, usage.go, unwrap.go.
//  3. Read each flag's names and placeholder: flagentry.go, head.go, headvalue.go, spelling.go, value.go, flags.go.
//  4. Read its description: description.go, wording.go, choices.go, list.go.
//  5. Read the usage forms: usageterms.go, usageflags.go, usagecommands.go.
//  6. Collect the rest: subcommands.go, commandrow.go, positionals.go, summary.go.
//
// For a new layout, write a short page in testdata, fix the stage that misreads it, and review what
// "go test -update" does to the golden files. FuzzParse starts from those pages.
package helpparse
