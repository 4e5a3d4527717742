package helpparse_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
)

const kilnManual = `KILN(1)                    General Commands                    KILN(1)

NAME
       kiln - fire pots

OPTIONS
       -q, --quiet
           Say less.

       --glaze=<name>
           A glaze. Can be given more than once.

       --potter=<name>, --painter=<name>
           Only pots by this person.

       -s, -u, --[no-]soak
           Hold the heat.

EXAMPLES
       --cone 6
           Fires stoneware.
`

func TestExtendAddsFlagsUnderTheirOwnNames(t *testing.T) {
	const page = "Usage: kiln [options] POT\n\nOptions:\n  -q            Hush\n  --glaze NAME  The glaze\n"
	first := helpparse.Parse(page)
	whole := first.Extend("manual", kilnManual).Extend("notes", "The -vent flag opens the lid.\n")

	var got []string
	for _, f := range whole.Flags {
		got = append(got, fmt.Sprintf("%v %s repeatable=%t from=%s kin=%v", f.Names, f.Type, f.Repeatable, f.Source, f.Kin))
	}
	want := []string{
		"[-q] boolean repeatable=false from= kin=[]",
		"[--glaze] string repeatable=true from= kin=[]",
		"[--quiet] boolean repeatable=false from=manual kin=[-q]",
		"[--potter] string repeatable=false from=manual kin=[--painter]",
		"[--painter] string repeatable=false from=manual kin=[--potter]",
		"[-s] boolean repeatable=false from=manual kin=[-u --soak --no-soak]",
		"[-u --soak --no-soak] boolean repeatable=false from=manual kin=[-s]",
		"[-vent] boolean repeatable=false from=notes kin=[]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(helpparse.Parse(page), first); diff != "" {
		t.Errorf("the first page was changed:\n%s", diff)
	}
}
