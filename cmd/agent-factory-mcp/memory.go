package main

import (
	"os"
	"runtime/debug"
	"time"
)

const (
	// softMemoryLimit keeps the heap from doubling around one run's 32 MiB of output.
	softMemoryLimit = 56 << 20
	startUp         = 200 * time.Millisecond
)

// tuneGC suits the garbage collector to a program that must start fast and may then idle: it
// collects once when start-up is over, and hands that memory back.
func tuneGC() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	usual := debug.SetGCPercent(-1)
	time.AfterFunc(startUp, func() {
		debug.SetGCPercent(usual)
		debug.FreeOSMemory()
	})
}
