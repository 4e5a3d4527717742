package fakecli

// GreeterHelp is the help page of a program with one flag.
const GreeterHelp = "Usage: greet [OPTIONS] NAME\n\nOptions:\n  --loud  Shout\n"

// ShipHelp is a help page with subcommands and most kinds of flag.
const ShipHelp = `Usage: ship [OPTIONS] [FILE...]

Ships files.

Options:
  -n, --count <N>      How many [default: 1]
      --mode <MODE>    How [possible values: air, sea]
      --tag <TAG>...   A label
      --color[=WHEN]   Use colour
      --[no-]track     Track it
      --stdin          Read the list from stdin
  -x, --exec <CMD>     Run a command afterwards
  -q, --quiet          Say less

Commands:
  quote   Estimates the price
`

// ClaudeHelp is the help page of an agent CLI.
const ClaudeHelp = `Usage: claude [options] [prompt]

Options:
  --effort <level>          Effort level (choices: "low", "high")
  --max-turns <number>      Most turns to take
  --output-format <format>  Output format
  --verbose                 Say more
  --model <model>           Model to use
`

// Streaming returns a claude or qwen that answers with text.
func Streaming(text string) Behaviour {
	return Behaviour{StreamJSON: true, Stdout: text}
}
