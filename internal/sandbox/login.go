package sandbox

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"reflect"
	"regexp"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// loginInterval is how long a renewed login may wait to be saved.
const loginInterval = 100 * time.Millisecond

// keepLogins carries a renewed login either way until it is stopped. A refresh token often works
// only once, so whoever is left with the old one is signed out.
func (h Home) keepLogins() (stop func()) {
	known := map[string][]byte{}
	for _, name := range h.Logins {
		known[name] = readPlain(h.StandIn, name)
	}
	quit, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(loginInterval)
		defer ticker.Stop()
		for running := true; running; {
			select {
			case <-quit:
				running = false
			case <-ticker.C:
			}
			for name, last := range known {
				known[name] = h.carry(name, last)
			}
		}
	}()
	return func() {
		close(quit)
		<-stopped
	}
}

// carry copies a login that has changed since it was last, and returns it as it now is. The user's
// own copy wins. The CLI's is never taken if it has lost a value, as after a refused renewal.
func (h Home) carry(name string, last []byte) []byte {
	folder, file := filepath.Split(paths.Resolve(filepath.Join(h.Real, name)))
	theirs, ours := readPlain(folder, file), readPlain(h.StandIn, name)
	renewed := func(login []byte) bool { return json.Valid(login) && !bytes.Equal(h.renew(last, login), last) }
	if renewed(theirs) && replaceIn(h.StandIn, name, theirs) == nil {
		return theirs
	}
	if !renewed(ours) || theirs == nil || valuesIn(h.renew(last, ours)) < valuesIn(last) {
		return last
	}
	saved := h.renew(theirs, ours)
	if replaceIn(folder, file, saved) != nil {
		return last
	}
	return saved
}

// renew returns the file old with the login of the file next.
func (h Home) renew(old, next []byte) []byte {
	if h.LoginKey == "" || old == nil {
		return next
	}
	return takeKey(h.LoginKey, next, old)
}

// takeKey returns the JSON of to, in which each value of key, at any depth, is the one that from has
// in that place. It adds no key, so whoever has signed out stays so. It returns to itself if no value differs.
func takeKey(key string, from, to json.RawMessage) json.RawMessage {
	var source, target map[string]json.RawMessage
	if json.Unmarshal(from, &source) != nil || json.Unmarshal(to, &target) != nil {
		return to
	}
	result := to
	for name, old := range target {
		taken := takeKey(key, source[name], old)
		if name == key && source[name] != nil {
			taken = source[name]
		}
		if !sameJSON(taken, old) {
			target[name] = taken
			result, _ = json.MarshalIndent(target, "", "  ") // its values are valid JSON
		}
	}
	return result
}

func sameJSON(a, b json.RawMessage) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

// valuesIn counts the tokens in a login.
func valuesIn(login []byte) int {
	return len(regexp.MustCompile(`(?i)token"\s*:\s*"[^"]`).FindAll(login, -1))
}
