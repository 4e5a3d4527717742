package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

type writtenKnowledge struct {
	CacheTTL   string      `json:"cacheTtl"`
	Embeddings *Embeddings `json:"embeddings"`
	Qdrant     *Qdrant     `json:"qdrant"`
}

// knowledge reads the knowledge section. A source with a mistake is left out, and the rest stay.
func (c *checker) knowledge(n *node) *Knowledge {
	schema := section("knowledge")
	var sources []*node
	if all := n.child("sources"); all != nil && all.kind == list {
		sources, all.children = all.children, nil
	}
	var w writtenKnowledge
	c.decode(n, schema, `"knowledge"`, &w)
	if n.kind != object {
		return nil
	}
	k := &Knowledge{CacheTTL: c.duration(n, "cacheTtl", w.CacheTTL), Embeddings: w.Embeddings, Qdrant: w.Qdrant}
	if k.Embeddings != nil {
		k.Embeddings.Provider = cmp.Or(k.Embeddings.Provider, "ollama")
	} else if k.Qdrant != nil {
		c.warn(n.lineOf("qdrant"), `"qdrant" is unused without "embeddings"`)
	}
	taken := make(map[string]int)
	for _, element := range sources {
		before := len(c.problems)
		source := c.source(element, itemSchema(schema.Properties["sources"]))
		if first, ok := taken[strings.ToLower(source.Name)]; ok {
			c.fail(element.lineOf("name"), `the source on line %d is already named %q; give this one another "name"`, c.at(first).Line, source.Name)
		}
		if !anyError(c.problems[before:]) {
			taken[strings.ToLower(source.Name)] = element.line
			k.Sources = append(k.Sources, source)
		}
	}
	return k
}

func (c *checker) source(n *node, schema *jsonschema.Schema) Source {
	meantReadOnly := slices.ContainsFunc(n.children, func(member *node) bool {
		_, near := suggest.Closest(member.key, []string{"readOnly"})
		return near && member.value != false
	})
	written := slices.Clone(n.children)
	var s Source
	c.decode(n, schema, "a source", &s)
	if meantReadOnly {
		s.ReadOnly = new(true)
	}
	if s.Type == "" {
		return s
	}
	s.Name = cmp.Or(s.Name, s.Type)
	if strings.Contains(s.Name, ":") {
		c.fail(n.lineOf("name"), "the source name %q must not hold a colon, which ends it in an item's id", s.Name)
	}
	keys := sourceKeys(s.Type)
	for _, member := range n.children {
		if !slices.Contains(keys, member.key) {
			c.warn(member.line, "%q is ignored: a source of type %s takes %s", member.key, s.Type, strings.Join(keys, ", "))
		}
	}
	if slices.Contains(keys, "token") {
		c.checkScope(written, keys)
	}
	switch {
	case s.Type == "github":
		c.checkRepos(n, s.Repos)
	case s.Path == "" && (s.Type == "obsidian" || s.Type == "okf"):
		c.fail(n.line, `a source of type %s needs "path", the folder of its notes`, s.Type)
	case slices.Contains(keys, "path"):
		path, err := resolve(c.dir, s.Path)
		if err != nil {
			c.fail(n.lineOf("path"), "the path %q %v", s.Path, err)
		}
		s.Path = path
	}
	return s
}

// sourceKeys returns the keys that mean something to a type of source.
func sourceKeys(sourceType string) []string {
	own, hosted := map[string][]string{
		"github":   {"repos"},
		"notion":   {"databases", "fields"},
		"airtable": {"bases", "fields"},
		"ticktick": {"projects", "clientId", "clientSecret"},
		"google":   {"folders", "clientId", "clientSecret"},
	}[sourceType]
	if !hosted {
		return []string{"name", "type", "readOnly", "path"}
	}
	return append([]string{"name", "type", "readOnly", "token", "baseUrl"}, own...)
}

// checkScope refuses a hosted source whose list of what to read is under the wrong key, since
// without its list it would read all that the token sees.
func (c *checker) checkScope(members []*node, keys []string) {
	for _, member := range members {
		_, near := suggest.Closest(member.key, []string{"repos", "databases", "projects", "bases", "folders"})
		if !slices.Contains(keys, member.key) && (near || member.kind == list) {
			c.fail(member.line, "the source is left out, because %q may be meant to limit what it reads", member.key)
		}
	}
}

func (c *checker) checkRepos(n *node, repos []string) {
	if len(repos) == 0 {
		c.fail(n.lineOf("repos"), `a source of type github needs "repos", such as ["acme/api"]`)
	}
	for _, repo := range repos {
		if owner, name, _ := strings.Cut(repo, "/"); owner == "" || name == "" || strings.ContainsAny(name, "/ ") {
			c.fail(n.lineOf("repos"), `write the repository %q as "owner/name"`, repo)
		}
	}
}
