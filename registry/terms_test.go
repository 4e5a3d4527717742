package registry

import (
	"reflect"
	"slices"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

func TestEveryEntryFieldHasARule(t *testing.T) {
	entry := reflect.TypeFor[config.Entry]()
	for field := range entry.Fields() {
		if _, listed := entryRules[field.Name]; !listed {
			t.Errorf("say in entryRules whether Entry.%s needs approval", field.Name)
		}
	}
	for name := range entryRules {
		if _, exists := entry.FieldByName(name); !exists {
			t.Errorf("entryRules lists %s, which Entry lacks", name)
		}
	}
}

func TestAnEntryFieldWithoutARuleNeedsApproval(t *testing.T) {
	stated := &entryTerms{terms: terms{root: "/project"}, entry: config.Entry{Model: "big", Warm: new(false)}}
	stated.apply(nil)
	if got := keysOf(stated.list); got != `"model", "warm"` {
		t.Errorf("the terms are %s", got)
	}
}

func TestEverySettingIsJudged(t *testing.T) {
	judged := map[reflect.Type][]string{
		reflect.TypeFor[config.Config]():    {"Path", "LocalPath", "HasLocalSettings", "local", "Problems", "Tools", "AgentDirs", "Security", "Limits", "Knowledge", "Teams", "Prices"},
		reflect.TypeFor[config.Security]():  {"AllowedCommands", "DangerousFlags"},
		reflect.TypeFor[config.Limits]():    {"Concurrency", "Wait", "Warm", "Depth", "Daily"},
		reflect.TypeFor[config.Knowledge](): {"Sources", "CacheTTL", "Embeddings", "Qdrant"},
	}
	for part, names := range judged {
		for field := range part.Fields() {
			if !slices.Contains(names, field.Name) {
				t.Errorf("%s.%s applies without approval unless settings.go states it; decide, and list it here", part.Name(), field.Name)
			}
		}
	}
}
