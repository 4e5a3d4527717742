package cliargs

import (
	"slices"
	"strings"
)

// Blocklist recognises forbidden flags however a program might let them be spelled.
type Blocklist struct {
	listed  map[string]bool
	blocked []Flag
}

// Block returns a Blocklist of the named flags and the aliases that the page gives them.
func (s Set) Block(names []string) Blocklist {
	list := Blocklist{listed: map[string]bool{}}
	if len(names) == 0 {
		return list
	}
	for _, flag := range s.flags {
		for _, name := range flag.Names {
			list.listed[name] = true
		}
	}
	for _, name := range names {
		name, _, _ = strings.Cut(name, "=")
		if flag, err := s.Resolve(name); err == nil {
			list.blocked = append(list.blocked, flag)
			list.blocked = append(list.blocked, s.kinOf(flag)...)
		}
	}
	return list
}

// kinOf returns the flags that a further page lists in one entry with f, and that may be aliases of it.
func (s Set) kinOf(f Flag) []Flag {
	var kin []Flag
	names := slices.Concat(f.Names, f.Kin)
	for _, other := range s.flags {
		related := slices.ContainsFunc(slices.Concat(other.Names, other.Kin), func(name string) bool { return slices.Contains(names, name) })
		if related {
			kin = append(kin, Flag{Flag: other, Listed: true})
		}
	}
	return kin
}

// Flag reports whether any spelling of f is forbidden.
func (b Blocklist) Flag(f Flag) bool { return slices.ContainsFunc(f.Names, b.Arg) }

// Arg reports whether a program could read arg as a forbidden flag: by any alias or
// abbreviation, with a value attached, or inside a cluster of short flags.
func (b Blocklist) Arg(arg string) bool {
	if !LooksLikeFlag(arg) {
		return false
	}
	name, _, _ := strings.Cut(arg, "=")
	for _, flag := range b.blocked {
		for _, forbidden := range flag.Names {
			if spells(name, forbidden) || !b.listed[name] && couldMean(name, forbidden) {
				return true
			}
		}
	}
	return false
}

// spells ignores the number of dashes, as several flag libraries do.
func spells(name, forbidden string) bool {
	if isShort(forbidden) {
		return bare(name) == bare(forbidden)
	}
	return fold(name) == fold(forbidden)
}

func couldMean(name, forbidden string) bool {
	if isShort(forbidden) {
		return isSingleDash(name) && strings.Contains(name, bare(forbidden))
	}
	return fold(name) != "" && !isShort(name) && strings.HasPrefix(fold(forbidden), fold(name))
}
