package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// executable still works after the binary has been replaced or deleted.
func executable() (string, error) { return "/proc/self/exe", nil }

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func lookup(pid int) (entry, bool) {
	stat, err := os.ReadFile(procPath(pid, "stat"))
	// The fields follow the program's name, which may hold any character.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	const state, parent, session, threads, start = 0, 1, 3, 17, 19
	if err != nil || len(fields) <= start {
		return entry{}, false
	}
	e := entry{identity: identity{pid: pid}}
	e.parent, _ = strconv.Atoi(fields[parent])
	e.session, _ = strconv.Atoi(fields[session])
	e.start, _ = strconv.ParseUint(fields[start], 10, 64)
	// A process whose first thread has ended shows Z while the others run on.
	e.exited = fields[state] == "X" || (fields[state] == "Z" && fields[threads] == "1")
	return e, true
}

func environOf(pid int) []string {
	env, _ := os.ReadFile(procPath(pid, "environ")) // another user's is unreadable
	return strings.Split(string(env), "\x00")
}

func processTable() []entry {
	var table []entry
	for _, pid := range numberedFiles("/proc") {
		if e, ok := lookup(pid); ok {
			table = append(table, e)
		}
	}
	return table
}

// childrenPath lists the children of our first thread, which is given the orphans.
func childrenPath() string {
	self := os.Getpid()
	return procPath(self, "task/"+strconv.Itoa(self)+"/children")
}

func readChildren() []int {
	list, _ := os.ReadFile(childrenPath()) // canListChildren has vouched for it
	return numbers(strings.Fields(string(list)))
}

func numberedFiles(path string) []int {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(0)
	return numbers(names)
}

func numbers(words []string) []int {
	var found []int
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			found = append(found, n)
		}
	}
	return found
}
