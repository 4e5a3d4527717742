package hosted

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestDiffIsExactAndSparesStandIns(t *testing.T) {
	const child = `<page url="u">Child</page>`
	random := rand.New(rand.NewPCG(1, 2))
	body := func() string {
		lines := make([]string, 1+random.IntN(7))
		for i := range lines {
			lines[i] = []string{"a", "a", "aa", "b", "c", child}[random.IntN(6)]
		}
		return strings.Join(lines, "\n")
	}
	for range 5000 {
		from, to := body(), body()
		changes, err := diffBodies(from, to)
		if err != nil {
			if !strings.Contains(from+to, child) {
				t.Fatalf("%q to %q: %v", from, to, err)
			}
			continue
		}
		got := from
		for _, r := range changes {
			if strings.Count(got, r.Old) != 1 || strings.Contains(r.Old+r.New, child) {
				t.Fatalf("%q to %q: %+v is ambiguous or touches the child", from, to, r)
			}
			got = strings.Replace(got, r.Old, r.New, 1)
		}
		if got != to {
			t.Fatalf("%q to %q: %+v gave %q", from, to, changes, got)
		}
	}
}

func TestMarkupInCodeOrEscapedIsOnlyText(t *testing.T) {
	for _, body := range []string{"```html\n<video src=\"a\">\n```", `A \<page\> tag`, "<callout>\n\tNote\n</callout>"} {
		if _, err := diffBodies(body, "New"); err != nil {
			t.Errorf("%q: %v", body, err)
		}
	}
}
