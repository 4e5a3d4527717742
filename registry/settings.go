package registry

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
)

// A section is a part of the config, other than an entry, that is approved as a whole.
type section struct {
	key string
	// state adds the terms of what the file asks for.
	state func(t *terms, written *config.Config)
	// hold takes out of cfg what the missing terms would allow.
	hold func(cfg *config.Config, missing []trust.Term)
}

const knowledgeKey = "knowledge"

// sections lists every part of a [config.Config] that can run, redirect or widen something. A team
// does not, since each of its members is approved by itself.
var sections = []section{
	{"security", stateSecurity, holdSecurity},
	{"limits", stateLimits, holdLimits},
	{"prices", statePrices, holdPrices},
	{knowledgeKey, stateKnowledge, func(cfg *config.Config, _ []trust.Term) { cfg.Knowledge = &config.Knowledge{} }},
}

func (s section) item(root string, written *config.Config) trust.Item {
	t := &terms{root: root}
	s.state(t, written)
	source := written.Path
	if written.HasLocalSettings {
		source = strings.TrimPrefix(source+" and "+written.LocalPath, " and ")
	}
	return trust.Item{Subject: s.key, Source: source, Terms: t.list, KeepsLimits: true}
}

func stateSecurity(t *terms, written *config.Config) {
	for _, command := range written.Security.AllowedCommands {
		t.add(trust.Grant, "allowedCommands", command, everything)
	}
	for _, flag := range written.Security.DangerousFlags {
		t.add(trust.Limit, "dangerousFlags", flag)
	}
}

func holdSecurity(cfg *config.Config, missing []trust.Term) {
	for _, t := range missing {
		if t.Kind == trust.Limit {
			cfg.Security.DangerousFlags = append(slices.Clip(cfg.Security.DangerousFlags), t.Value)
		} else {
			cfg.Security.AllowedCommands = nil
		}
	}
}

// ceilings returns the limits that need approval to go above their defaults.
func ceilings(l *config.Limits) map[string]*int {
	return map[string]*int{"concurrency": &l.Concurrency, "depth": &l.Depth, "warm": &l.Warm}
}

func stateLimits(t *terms, written *config.Config) {
	set, usual := ceilings(new(written.Limits)), ceilings(new(config.DefaultLimits()))
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if *set[key] > *usual[key] {
			t.add(trust.Grant, key, *set[key])
		}
	}
	if written.Limits.Daily != (config.Budget{}) {
		t.add(trust.Limit, "daily", written.Limits.Daily)
	}
}

func holdLimits(cfg *config.Config, missing []trust.Term) {
	set, usual := ceilings(&cfg.Limits), ceilings(new(config.DefaultLimits()))
	for _, t := range missing {
		if ceiling, ok := set[t.Key]; ok {
			*ceiling = *usual[t.Key]
		}
		var approved config.Budget
		if t.Key == "daily" && json.Unmarshal([]byte(t.Value), &approved) == nil {
			daily := &cfg.Limits.Daily
			daily.USD, daily.Tokens = tighter(daily.USD, approved.USD), tighter(daily.Tokens, approved.Tokens)
		}
	}
}

// pricedModel is the value of a term of "prices". A lower price would loosen every cap on cost.
type pricedModel struct {
	Model string `json:"model"`
	config.Price
}

func statePrices(t *terms, written *config.Config) {
	for _, model := range slices.Sorted(maps.Keys(written.Prices)) {
		t.add(trust.Limit, "price", pricedModel{model, written.Prices[model]})
	}
}

func holdPrices(cfg *config.Config, missing []trust.Term) {
	cfg.Prices = maps.Clone(cfg.Prices)
	for _, t := range missing {
		var approved pricedModel
		err := json.Unmarshal([]byte(t.Value), &approved)
		if now, isSet := cfg.Prices[approved.Model]; isSet && err == nil {
			cfg.Prices[approved.Model] = config.Price{Input: max(now.Input, approved.Input), Output: max(now.Output, approved.Output)}
		}
	}
}

// tighter returns the lower of two caps, of which zero is none.
func tighter[N int64 | float64](a, b N) N {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func stateKnowledge(t *terms, written *config.Config) {
	k := written.Knowledge
	if k == nil {
		return
	}
	for _, source := range k.Sources {
		t.add(trust.Grant, "sources", source)
	}
	if k.Embeddings != nil {
		t.add(trust.Grant, "embeddings", k.Embeddings)
	}
	if k.Qdrant != nil {
		t.add(trust.Grant, "qdrant", k.Qdrant)
	}
}
