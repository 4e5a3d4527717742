//go:build !linux

package proc

// Announce does nothing here, since only Linux has containers that hide a process from another.
func Announce(string) {}

func departed(string) bool { return false }
func pidNamespace() string { return "" }
