// Package secret knows which files and variables hold keys and tokens. [Files] is the one list of
// secret files, [Filter] the one filter for an environment, and [Values] keeps secrets out of what is
// shown or stored.
package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
)

// Placeholder stands where a secret would be shown.
const Placeholder = "***"

// shortest keeps values such as "1" or "true" from being masked wherever they occur.
const shortest = 8

// isName reports whether a variable or flag of this name is likely to hold a secret.
func isName(name string) bool {
	name = strings.ToLower(name)
	words := []string{"key", "token", "secret", "passw", "credential", "authorization", "cookie"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

// Values is a set of secrets.
type Values []string

// FromEnv returns the secrets among NAME=value pairs.
func FromEnv(env []string) Values {
	var values Values
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if len(value) >= shortest && isName(name) && !isSetting(value) && !isWord(value) {
			values = append(values, value)
		}
	}
	return values
}

// isSetting spares the values of variables such as MAX_TOKENS and PASSWORD_STORE_DIR.
func isSetting(value string) bool {
	if filepath.IsAbs(value) {
		_, err := os.Stat(value) // a base64 key can start with a slash too
		return err == nil
	}
	return strings.Trim(value, "0123456789.") == ""
}

// isWord spares a stand-in password such as "postgres". Masking an everyday word would spoil every
// text that uses it, and the gaps would give the word away.
func isWord(value string) bool {
	const longest = 12
	rest := value[1:]
	return len(value) <= longest && unicode.IsLetter(rune(value[0])) && strings.Trim(rest, "abcdefghijklmnopqrstuvwxyz") == ""
}

// Longest returns the length of the longest secret.
func (v Values) Longest() int {
	longest := 0
	for _, value := range v {
		longest = max(longest, len(value))
	}
	return longest
}

// longestFirst orders the secrets so that one which is part of another does not break that one up.
func (v Values) longestFirst() []string {
	return slices.SortedFunc(slices.Values(v), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// MaskInPlace is [Values.Mask] for bytes. It reports where each secret stood.
func (v Values) MaskInPlace(text []byte, found func(offset int, value string)) {
	for _, value := range v.longestFirst() {
		wanted, stars := []byte(value), strings.Repeat("*", len(value))
		for at := 0; ; at += len(value) {
			next := bytes.Index(text[at:], wanted)
			if next < 0 {
				break
			}
			at += next
			copy(text[at:], stars)
			found(at, value)
		}
	}
}

// MaskExcerpt is [Values.Mask] for a text that may have been cut within a secret, at its ends or
// around a mark of package cut.
func (v Values) MaskExcerpt(text string) string {
	if len(v) == 0 {
		return text
	}
	return mapParts(v.Mask(text), cut.Gap, func(part string) string { return mapParts(part, cut.Ellipsis, v.maskEnds) })
}

func mapParts(text, separator string, change func(string) string) string {
	parts := strings.Split(text, separator)
	for i, part := range parts {
		parts[i] = change(part)
	}
	return strings.Join(parts, separator)
}

func (v Values) maskEnds(text string) string {
	for _, value := range v {
		for n := min(len(value)-1, len(text)); n >= shortest; n-- {
			if strings.HasSuffix(text, value[:n]) {
				text = text[:len(text)-n] + strings.Repeat("*", n)
			}
			if strings.HasPrefix(text, value[len(value)-n:]) {
				text = strings.Repeat("*", n) + text[n:]
			}
		}
	}
	return text
}

// Mask overwrites each secret in text with asterisks, so offsets into it stay valid.
func (v Values) Mask(text string) string {
	for _, value := range v.longestFirst() {
		text = strings.ReplaceAll(text, value, strings.Repeat("*", len(value)))
	}
	return text
}

// MaskArgs returns argv without the values of flags and NAME=value pairs that look secret.
func MaskArgs(argv []string) []string {
	masked := slices.Clone(argv)
	for i, arg := range argv {
		name, _, attached := strings.Cut(arg, "=")
		switch {
		case !isName(name) || strings.ContainsAny(name, " \n/\\"):
		case attached:
			masked[i] = name + "=" + Placeholder
		case strings.HasPrefix(name, "-") && i+1 < len(argv) && !strings.HasPrefix(argv[i+1], "-"):
			masked[i+1] = Placeholder
		}
	}
	return masked
}

// MaskJSON is Mask for encoded JSON, in which a secret may be escaped.
func (v Values) MaskJSON(encoded []byte) string {
	text := string(encoded)
	for _, value := range v.longestFirst() {
		quoted, _ := json.Marshal(value) // a string always encodes
		text = strings.ReplaceAll(text, string(quoted[1:len(quoted)-1]), Placeholder)
	}
	return text
}
