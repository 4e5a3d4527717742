package providers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// UnmarshalJSON reads permissions in their order. A lone action holds for every key, and "ask" is
// read as "deny".
func (ps *permissions) UnmarshalJSON(data []byte) error {
	var action string
	if json.Unmarshal(data, &action) == nil {
		switch action {
		case "":
		case "allow":
			ps.set("*", "allow")
		case "ask", "deny":
			ps.set("*", "deny")
		default:
			return fmt.Errorf(`%q is not "allow", "ask" or "deny"`, action)
		}
		return nil
	}
	members := json.NewDecoder(bytes.NewReader(data))
	if opener, _ := members.Token(); opener != json.Delim('{') {
		return errors.New(`a permission must be "allow", "ask", "deny" or an object of them`)
	}
	for members.More() {
		key, _ := members.Token() // the data has been checked to be JSON
		var value permissions
		if err := members.Decode(&value); err != nil {
			return err
		}
		if len(value) > 0 {
			*ps = append(*ps, newPermission(fmt.Sprint(key), value))
		}
	}
	return nil
}

// newPermission gives a key its patterns, or just an action where that says the same, since some
// keys take nothing else.
func newPermission(key string, patterns permissions) permission {
	if last := patterns[len(patterns)-1]; last.key == "*" {
		return permission{key: key, action: last.action}
	}
	return permission{key: key, patterns: patterns}
}

// patternsFor returns, in order, the patterns of all the keys that cover key.
func (ps permissions) patternsFor(key string) permissions {
	var patterns permissions
	for _, p := range ps {
		switch {
		case !covers(p.key, key):
		case p.patterns == nil:
			patterns = permissions{{key: "*", action: p.action}}
		default:
			patterns = append(patterns, p.patterns...)
		}
	}
	return patterns
}

// covers reports whether one of opencode's patterns matches all that another does.
func covers(pattern, other string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == other
	}
	stem, optionalRest := strings.CutSuffix(pattern, " *") // "git *" matches "git" too
	expression := strings.NewReplacer(`\*`, ".*", `\?`, "[^*]").Replace(regexp.QuoteMeta(stem))
	if optionalRest {
		expression += "( .*)?"
	}
	matched, _ := regexp.MatchString("(?s)^"+expression+"$", other) // every other character is quoted
	return matched
}

// narrow returns permissions that allow only what both ps and theirs allow.
func (ps permissions) narrow(theirs permissions) permissions {
	var keys []string
	for _, p := range slices.Concat(ps, theirs) {
		keys = append(keys, p.key)
	}
	var both permissions
	for _, key := range unique(keys) {
		both = append(both, newPermission(key, narrowPatterns(ps.patternsFor(key), theirs.patternsFor(key))))
	}
	// The last key that matches wins, so the general ones go first. Of two wildcards that overlap,
	// the one that denies must win.
	rank := func(p permission) int {
		switch {
		case p.key == "*":
			return 0
		case !strings.ContainsAny(p.key, "*?"):
			return 3
		case p.action == "allow":
			return 1
		}
		return 2
	}
	slices.SortStableFunc(both, func(a, b permission) int { return cmp.Compare(rank(a), rank(b)) })
	return both
}

// narrowPatterns is narrow for the patterns of one key. An exception of theirs is kept only inside
// a pattern that we allow.
func narrowPatterns(ours, theirs permissions) permissions {
	var both permissions
	for _, our := range ours {
		if our.action != "allow" {
			both.set(our.key, our.action)
			continue
		}
		action, later := "allow", theirs
		for i, their := range theirs {
			if covers(their.key, our.key) {
				action, later = their.action, theirs[i+1:]
			}
		}
		both.set(our.key, action)
		for _, their := range later {
			if their.action != "allow" || covers(our.key, their.key) {
				both.set(their.key, their.action)
			}
		}
	}
	return both
}

// opencodeRules is the part of opencode's config, or of an agent in it, that restricts.
type opencodeRules struct {
	Permission permissions
	// Tools is the older form, in which false denies.
	Tools map[string]bool
}

func (r opencodeRules) all() permissions {
	var ps permissions
	for _, tool := range slices.Sorted(maps.Keys(r.Tools)) {
		key := tool
		if tool == "write" || tool == "patch" || tool == "multiedit" {
			key = "edit"
		}
		if !r.Tools[tool] {
			ps.set(key, "deny")
		}
	}
	return append(ps, r.Permission...)
}

// narrowByOpencodeSettings takes from ours whatever any of opencode's own settings deny, in general
// or to its default agent. What one file allows never lifts what another denies.
func (d *draft) narrowByOpencodeSettings(ours permissions) (permissions, error) {
	files, err := d.settingsFiles()
	if err != nil {
		return nil, err
	}
	if text, _ := d.host.lookupEnv("OPENCODE_PERMISSION"); text != "" {
		files = append(files, settingsFile{path: "$OPENCODE_PERMISSION", text: `{"permission": ` + text + "}"})
	}
	if text, _ := d.host.lookupEnv(opencodeConfigVariable); text != "" {
		files = append(files, settingsFile{path: "$" + opencodeConfigVariable, text: text})
	}
	for _, f := range files {
		var settings struct {
			opencodeRules
			Agent struct{ Build opencodeRules }
		}
		if err := f.decode(&settings); err != nil {
			return nil, err
		}
		theirs := slices.Concat(settings.all(), settings.Agent.Build.all())
		denies := func(p permission) bool { return p.action == "deny" }
		before := len(d.held)
		for _, p := range theirs {
			if denies(p) || slices.ContainsFunc(p.patterns, denies) {
				d.hold(f, p.key)
			}
		}
		if len(d.held) == before {
			continue
		}
		ours = ours.narrow(theirs)
		if f.folder != "" && d.entry.Worktree {
			ours.set("task", "deny") // a subagent reads only the worktree's settings
		}
	}
	return ours, nil
}

// opencodeDeniesReading goes by the patterns for reading, of which the last that matches decides.
func opencodeDeniesReading(d *draft, path string) (bool, error) {
	allowed, err := d.narrowByOpencodeSettings(permissions{{key: "read", action: "allow"}})
	denied := false
	for _, p := range allowed.patternsFor("read") {
		for _, root := range append(d.projectFolders(), d.req.Dir) {
			below, _ := filepath.Rel(root, path) // both are absolute
			if covers(p.key, filepath.ToSlash(below)) || covers(p.key, filepath.ToSlash(path)) {
				denied = p.action == "deny" && p.key != "*"
			}
		}
	}
	return denied, err
}
