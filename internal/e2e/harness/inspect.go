package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Alive reports whether a process runs. One that only awaits its parent does not.
func Alive(pid int) bool {
	if runtime.GOOS == "linux" {
		state := status(pid, "State")
		return state != "" && state != "Z" && state != "X"
	}
	process, err := os.FindProcess(pid)
	return err == nil && process.Signal(syscall.Signal(0)) == nil
}

// AwaitGone waits until none of the processes runs.
func AwaitGone(t testing.TB, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		if pid <= 0 {
			t.Fatalf("%d is no process id", pid)
		}
		Eventually(t, fmt.Sprintf("process %d is gone", pid), func() bool { return !Alive(pid) })
	}
}

// RSS returns a process's resident memory in bytes. Like the functions below,
// it skips the rest of the test anywhere but on Linux.
func RSS(t testing.TB, pid int) int {
	t.Helper()
	return statusNumber(t, pid, "VmRSS") << 10
}

// OwnMemory returns the part of a process's resident memory that no file backs, in bytes.
func OwnMemory(t testing.TB, pid int) int {
	t.Helper()
	return statusNumber(t, pid, "RssAnon") << 10
}

// PeakRSS returns the most resident memory that a process has had, in bytes.
func PeakRSS(t testing.TB, pid int) int {
	t.Helper()
	return statusNumber(t, pid, "VmHWM") << 10
}

// Descriptors returns how many files a process has open.
func Descriptors(t testing.TB, pid int) int {
	t.Helper()
	needProcfs(t)
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	check(t, err)
	return len(entries)
}

// Children returns the running children of a process.
func Children(t testing.TB, pid int) []int {
	t.Helper()
	needProcfs(t)
	folders, err := filepath.Glob("/proc/[0-9]*")
	check(t, err)
	var children []int
	for _, folder := range folders {
		child, err := strconv.Atoi(filepath.Base(folder))
		if err == nil && status(child, "PPid") == strconv.Itoa(pid) && Alive(child) {
			children = append(children, child)
		}
	}
	return children
}

// Descendants returns the running processes below a process.
func Descendants(t testing.TB, pid int) []int {
	t.Helper()
	var all []int
	for _, child := range Children(t, pid) {
		all = append(append(all, child), Descendants(t, child)...)
	}
	return all
}

// Programs returns the command lines of the processes below the product, apart from its own reaper.
func Programs(t testing.TB, pid int) []string {
	t.Helper()
	var lines []string
	for _, below := range Descendants(t, pid) {
		line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", below))
		if err == nil && !strings.Contains(string(line), "--internal-reaper") {
			lines = append(lines, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return lines
}

func needProcfs(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("looking into a process needs Linux")
	}
}

func statusNumber(t testing.TB, pid int, field string) int {
	t.Helper()
	needProcfs(t)
	n, err := strconv.Atoi(status(pid, field))
	if err != nil {
		t.Fatalf("process %d has no %s; it has probably ended", pid, field)
	}
	return n
}

// status returns the first word of a field of /proc/PID/status, or "" if the process is gone.
func status(pid int, field string) string {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return ""
	}
	for line := range strings.Lines(string(data)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == field+":" {
			return words[1]
		}
	}
	return ""
}
