package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseProgramPages unmaps the pages of the binary that start-up touched, or that the kernel mapped
// beside those in huge pages. They stay in the page cache, and come back one by one as they are used.
func releaseProgramPages() {
	program, err := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps") // without it, nothing is released
	if err != nil {
		return
	}
	var start, end uintptr
	for line := range strings.Lines(string(mappings)) {
		if strings.HasSuffix(line, " "+program+"\n") {
			var permissions string
			_, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &permissions)
			if strings.Contains(permissions, "w") {
				end = 0
			}
		}
		written, found := strings.CutPrefix(line, "Anonymous:")
		if !found {
			continue
		}
		// A page that a loader or a debugger has written to could not be read back from the file.
		if end > start && strings.TrimSpace(written) == "0 kB" {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_NOHUGEPAGE)
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
		end = 0
	}
}
