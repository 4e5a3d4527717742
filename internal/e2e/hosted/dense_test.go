package hosted

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
)

func withEmbedder(t *testing.T, e *sources.Embedder, more string) *harness.Project {
	p := harness.New(t)
	p.WriteFile("vault/Budget.md", "Agreed in March.")
	p.Config(fmt.Sprintf(`{"knowledge": {"sources": [%s], "embeddings": {"model": "topics", "baseUrl": %q}%s}}`, vault, e.URL, more))
	return p
}

func best(t *testing.T, p *harness.Project, query, want string) (f found) {
	t.Helper()
	p.Run("kb", "find", query, "-n", "1", "--json").OK(t).Decode(t, &f)
	if !slices.Equal(f.ids(), []string{want}) {
		t.Errorf("%q gave %+v, want %s", query, f, want)
	}
	return f
}

func TestAnEmbeddersLimitsCostNoNote(t *testing.T) {
	for name, refuses := range map[string]func([]string) bool{
		"ten inputs": func(inputs []string) bool { return len(inputs) > 10 },
		"a short context": func(inputs []string) bool {
			return slices.ContainsFunc(inputs, func(text string) bool { return len(text) > 600 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := sources.NewEmbedder(t)
			e.Refuses = refuses
			p := withEmbedder(t, e, "")
			for i := range 40 {
				p.WriteFile(fmt.Sprintf("vault/%d.md", i), "Nothing much.")
			}
			p.WriteFile("vault/Long.md", strings.Repeat("Nothing much. ", 700)+"Change the password, the password.")
			if f := best(t, p, "credential", "notes:Long"); f.Degraded {
				t.Error(f.warnings())
			}
		})
	}
}

func TestARefusedNoteIsNamedAndSparesTheRest(t *testing.T) {
	e := sources.NewEmbedder(t)
	e.Refuses = func(inputs []string) bool { return strings.Contains(strings.Join(inputs, ""), "Odd") }
	p := withEmbedder(t, e, "")
	p.WriteFile("vault/Odd.md", "")
	harness.Contains(t, best(t, p, "money", "notes:Budget").warnings(), "refused notes:Odd")
}

func TestASpentQuotaIsNamed(t *testing.T) {
	e := sources.NewEmbedder(t)
	e.Intercept(func(sources.Request) (sources.Response, bool) {
		return sources.Response{Status: 429, Body: `{"error":{"message":"No.","type":"insufficient_quota","code":"insufficient_quota"}}`}, true
	})
	harness.Contains(t, best(t, withEmbedder(t, e, ""), "march", "notes:Budget").warnings(), "quota is used up")
}

func TestTwoMachinesWithTheSamePathsShareQdrant(t *testing.T) {
	for _, noExact := range []bool{false, true} {
		e, q := sources.NewEmbedder(t), sources.NewQdrant(t)
		q.NoExact = noExact
		p := withEmbedder(t, e, fmt.Sprintf(`, "qdrant": {"url": %q, "token": %q}`, q.URL, sources.Token))
		best(t, p, "money", "notes:Budget")
		// A second container has the same paths, and nothing in its cache folder.
		if err := os.RemoveAll(p.Cache); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			best(t, p, "money", "notes:Budget")
		}
		if wipes := slices.DeleteFunc(q.Requests("POST"), func(r sources.Request) bool { return !strings.HasSuffix(r.URL.Path, "/delete") }); len(wipes) > 0 {
			t.Errorf("deleted %s", wipes[0].Body)
		}
	}
}

func TestAModelThatTellsNothingApartKeepsTheWordsOrder(t *testing.T) {
	p := withEmbedder(t, sources.NewEmbedder(t), "")
	for i := range 9 {
		p.WriteFile(fmt.Sprintf("vault/%d.md", i), strings.Repeat("zeppelin ", i+1)+strings.Repeat("other ", 9-i))
	}
	var f found
	p.Run("kb", "find", "zeppelin", "-n", "3", "--json").OK(t).Decode(t, &f)
	if want := []string{"notes:8", "notes:7", "notes:6"}; !slices.Equal(f.ids(), want) || f.Degraded {
		t.Errorf("found %+v, want %q", f, want)
	}
}
