package helpparse

import "strings"

// suggestsValue reads, on a page that shows no placeholders, whether a flag's name and description
// speak of a value. lower is the description in lower case.
func suggestsValue(f Flag, lower string) bool {
	words, name := letterRuns(lower), letterRuns(longestName(f))
	if len(words) == 0 || len(name) == 0 || name[0] == "no" || containsAny(lower, "type: boolean", "[true]", "[false]", "whether") {
		return false
	}
	switch {
	case oneOf(lowerASCII(f.Default), "true", "false", "on", "off", "yes", "no"):
		return false
	case endsInDefault(lower), hasAnyPrefix(lower, "specify ", "specifies ", "set the ", "list of ", "a list of ", "comma-separated "):
		return true
	case containsAny(lower, "this many", "this string", "this pattern", "given the path", "in seconds", "in milliseconds"):
		return !isReportingVerb(words[0])
	}
	if oneOf(words[0], "the", "a", "an") && len(words) > 1 {
		words = words[1:]
	}
	if (isValueNoun(words[0]) || oneOf(words[0], "number", "address")) && len(words) > 1 && oneOf(words[1], "to", "of", "for", "where", "that") {
		return true
	}
	named := isValueNoun(name[len(name)-1]) && !isReportingVerb(name[0])
	return (named || strings.Contains(lower, "(s)")) && !isReportingVerb(words[0])
}

// endsInDefault recognises a value in square brackets after the text: Port to use [8080].
func endsInDefault(lower string) bool {
	start := strings.LastIndex(lower, " [")
	if start < 0 {
		return false
	}
	value, _, closed := strings.Cut(lower[start+len(" ["):], "]")
	return closed && (value == "none" || value != "" && isDigit(value[0]))
}

func isValueNoun(word string) bool {
	return oneOf(word, "path", "file", "directory", "dir", "folder", "url", "port", "host", "name", "username", "password",
		"pattern", "option", "options", "proxy", "timeout", "extension", "token", "require")
}

// isReportingVerb recognises how the description of a switch tends to start.
func isReportingVerb(word string) bool {
	return oneOf(word, "print", "prints", "show", "shows", "display", "list", "report", "output", "enable", "disable", "do", "don",
		"suppress", "skip", "omit", "include", "with", "without", "force", "fail", "check", "keep", "preserve", "remove", "delete")
}
