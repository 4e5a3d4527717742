package helpparse

// Parse reads one help page. It never fails: text that is not help gives empty lists, and no
// list in the result is nil. Time and memory are linear in the length of the text.
func Parse(text string) Help { return read(splitPage(normalise(text))) }

func read(page *page) Help {
	usage := readUsage(page.usage)
	flags := readFlags(page)
	usage.addFlags(flags)
	subcommands := readSubcommands(page, usage)
	return Help{
		Description: readSummary(page, usage),
		Flags:       flags.list,
		Positionals: readPositionals(page, usage, flags, subcommands),
		Subcommands: subcommands.list,
	}
}
