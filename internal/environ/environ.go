// Package environ reads and filters an environment, which is a list of NAME=value as
// [os.Environ] returns it. Names ignore letter case on Windows, and the last value of a name counts,
// as it does for a program that is started with the list.
package environ

import (
	"runtime"
	"slices"
	"strings"
)

// Rules says how one system compares names.
type Rules struct{ IgnoreCase bool }

var local = Rules{IgnoreCase: runtime.GOOS == "windows"}

// Lookup returns the value of name, and whether it is set.
func Lookup(env []string, name string) (string, bool) { return local.Lookup(env, name) }

// Get returns the value of name, or "".
func Get(env []string, name string) string {
	value, _ := Lookup(env, name)
	return value
}

// Without returns a copy of env that lacks the named variables.
func Without(env []string, names ...string) []string { return local.Without(env, names...) }

// Lookup is the function [Lookup] by these rules.
func (r Rules) Lookup(env []string, name string) (string, bool) {
	for _, pair := range slices.Backward(env) {
		if r.defines(pair, name) {
			_, value, _ := strings.Cut(pair, "=")
			return value, true
		}
	}
	return "", false
}

// Without is the function [Without] by these rules.
func (r Rules) Without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return r.defines(pair, name) })
	})
}

func (r Rules) defines(pair, name string) bool {
	key, _, _ := strings.Cut(pair, "=")
	if r.IgnoreCase {
		return strings.EqualFold(key, name)
	}
	return key == name
}
