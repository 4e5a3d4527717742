package plain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// NewTemplate returns the tool for an entry with parameters, whose values are all that a call holds.
func NewTemplate(entry config.Entry) *Tool { return &Tool{Help: &helpparse.Help{}, entry: entry} }

// fill returns the entry's args with the values in place of their placeholders. A value is never
// searched for further placeholders.
func (t *Tool) fill(values map[string]any) ([]string, error) {
	var pairs, own []string
	for _, p := range t.entry.Parameters {
		text, err := valueOf(p, values)
		if err != nil {
			return nil, fmt.Errorf("argument %q: %w", p.Name, err)
		}
		pairs = append(pairs, p.Placeholder(), text)
		if len(p.Enum) > 0 || p.Default != nil && text == *p.Default {
			own = append(own, p.Placeholder(), text)
		}
	}
	// The values that the entry itself lists are as trusted as its args, and may be flags.
	withAll, withOwn := strings.NewReplacer(pairs...), strings.NewReplacer(own...)

	args := slices.Clone(t.entry.Args)
	for i, template := range args {
		args[i] = withAll.Replace(template)
		if err := checkFilled(withOwn.Replace(template), args[i]); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func valueOf(p config.Parameter, values map[string]any) (string, error) {
	if value, given := values[p.Name]; given {
		return p.Text(value)
	}
	if p.Default == nil {
		return "", fmt.Errorf("it is missing; give a %s", p.Type)
	}
	return *p.Default, nil
}

// checkFilled refuses an argument that a caller's values have made into another flag than the template's.
func checkFilled(template, arg string) error {
	flag, _, _ := strings.Cut(template, "{")
	switch {
	case arg == template:
		return nil
	case !strings.HasPrefix(template, "-") && cliargs.LooksLikeFlag(arg), flag == "-" && strings.HasPrefix(arg, "--"):
		return fmt.Errorf("%s cannot be %.60q, which could be taken for a flag; write the value so that it does not start with a dash", template, arg)
	case cliargs.LooksLikeFlag(arg) && arg == flag && !strings.ContainsAny(flag, "=:"):
		return fmt.Errorf("the value in %s cannot be empty, since the flag would take the next argument for it", template)
	}
	return nil
}
