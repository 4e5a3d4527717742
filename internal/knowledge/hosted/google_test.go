package hosted

import (
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

func openGoogle(t *testing.T, fake *sources.Google) *google {
	return sources.Must(newGoogle(fake.Source, t.TempDir()))
}

func TestGoogleConformance(t *testing.T) {
	sources.Run(t, sources.Harness{
		Open: func(t *testing.T, seeds []sources.Seed) source.Source {
			return openGoogle(t, sources.NewGoogle(t, seeds...))
		},
		MissingID: "f99",
	})
}

func TestText(t *testing.T) {
	const tooLarge = "exportSizeLimitExceeded"
	for name, c := range map[string]struct {
		file    sources.File
		want    string
		partial bool
	}{
		"slides":         {file: sources.File{Kind: sources.Slides, Text: "Roadmap"}, want: "Roadmap"},
		"embedded image": {file: sources.File{Kind: sources.Doc, Text: "![][image1]\n\n[image1]: <data:image/png;base64,AAAA>\n"}, want: "![][image1]"},
		"many images":    {file: sources.File{Kind: sources.Doc, Text: "Words", Refusals: map[string]string{"text/markdown": tooLarge}}, want: "Words"},
		"too large":      {file: sources.File{Kind: sources.Slides, Refusals: map[string]string{"text/plain": tooLarge}}, partial: true},
		"past our limit": {file: sources.File{Kind: sources.Slides, Text: strings.Repeat("x", source.MaxContent+1)}, want: strings.Repeat("x", source.MaxContent), partial: true},
		"every sheet": {
			file: sources.File{Kind: sources.Sheets, Sheets: []sources.Sheet{
				{Title: "Q1", Rows: [][]string{{"Item", "Cost"}, {"Desk"}}}, {Title: "Chart"}, {Title: "It's A1!", Rows: [][]string{{"Note"}}},
			}},
			want: "## Q1\nItem\tCost\nDesk\n\n## It's A1!\nNote\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			fake := sources.NewGoogle(t)
			c.file.ID, fake.Files = "f1", append(fake.Files, &c.file)
			if item := sources.Must(openGoogle(t, fake).Get(t.Context(), "f1")); item.Content != c.want || item.Partial != c.partial {
				t.Errorf("content = %.80q, partial = %v", item.Content, item.Partial)
			}
		})
	}
}

func TestReadsSharedDrives(t *testing.T) {
	fake := sources.NewGoogle(t, sources.Seed{Title: "Mine"}, sources.Seed{Title: "Ours"})
	fake.Files[1].InSharedDrive = true
	sources.WantTitles(t, openGoogle(t, fake), "Mine", "Ours")
}

func TestStaysWithinItsFolders(t *testing.T) {
	fake := sources.NewGoogle(t)
	fake.Files = []*sources.File{
		{ID: "team", Kind: sources.Folder}, {ID: "sub", Kind: sources.Folder, Parent: "team"}, {ID: "deep", Kind: sources.Folder, Parent: "sub"},
		{ID: "in", Name: "Team plan", Kind: sources.Doc, Parent: "deep"}, {ID: "out", Name: "Private plan", Kind: sources.Doc},
		{ID: "bin", Name: "Old plan", Kind: sources.Doc, Parent: "team", Trashed: true}, {ID: "pdf", Kind: "application/pdf", Parent: "team"},
	}
	fake.Source.Folders = []string{"https://drive.google.com/drive/u/0/folders/team?usp=sharing", "sub"}
	src := openGoogle(t, fake)
	sources.WantTitles(t, src, "Team plan")
	sources.WantUnreachable(t, src, "out", "bin", "pdf", "sub", "in/export")
	for query, want := range map[string]int{"plan": 1, `plan' or name contains 'Private`: 0} {
		if hits := sources.Must(src.Search(t.Context(), query, 5)); len(hits) != want {
			t.Errorf("%q found %+v", query, hits)
		}
	}
	fake.Source.Folders = []string{"unshared"}
	sources.WantError(t, openGoogle(t, fake).List(t.Context(), nil), "unshared is not a folder")
}

func TestIncompleteListingIsAnError(t *testing.T) {
	fake := sources.NewGoogle(t)
	fake.Intercept(func(sources.Request) (sources.Response, bool) {
		return sources.Response{Status: 200, Body: `{"files":[],"incompleteSearch":true}`}, true
	})
	sources.WantError(t, openGoogle(t, fake).List(t.Context(), nil), "incomplete", "folders")
}

func TestDefaultEndpoints(t *testing.T) {
	p := sources.Must(newGoogle(config.Source{}, t.TempDir())).Account().Provider()
	if p.API != "https://www.googleapis.com" || p.Endpoint.AuthURL != "https://accounts.google.com/o/oauth2/auth" ||
		p.Endpoint.TokenURL != "https://oauth2.googleapis.com/token" || len(p.Scopes) != 1 || !strings.HasSuffix(p.Scopes[0], "/drive.readonly") {
		t.Errorf("provider = %+v", p)
	}
}
