package proc

import (
	"hash/fnv"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// A process id means nothing in another container, but a file lock does. So each process locks one
// byte of a shared file, at an offset that follows from its id. The kernel drops the lock when the
// process ends, and the file stays empty.
const presenceFile = "servers.lock"

// presence holds the files in which this process has its lock, by folder. They are never closed.
var presence struct {
	sync.Mutex
	files map[string]*os.File
}

// Announce shows processes in other containers that share dir that this one is alive, until it
// ends. Call it before storing [Self] below dir. Calling it again does nothing.
func Announce(dir string) {
	presence.Lock()
	defer presence.Unlock()
	if presence.files[dir] != nil {
		return
	}
	// Without the lock, Alive presumes that a process which it cannot see still runs.
	file, err := os.OpenFile(filepath.Join(dir, presenceFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, byteOf(Self(), unix.F_RDLCK)); err != nil {
		_ = file.Close()
		return
	}
	if presence.files == nil {
		presence.files = map[string]*os.File{}
	}
	presence.files[dir] = file
}

// departed reports whether the process with this id is known to hold no lock.
func departed(id string) bool {
	presence.Lock()
	defer presence.Unlock()
	for _, file := range presence.files {
		lock := byteOf(id, unix.F_WRLCK)
		err := unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, lock)
		if err != nil || lock.Type != unix.F_UNLCK {
			return false
		}
	}
	return len(presence.files) > 0
}

func byteOf(id string, lockType int16) *unix.Flock_t {
	hash := fnv.New64a()
	hash.Write([]byte(id))
	return &unix.Flock_t{Type: lockType, Start: int64(hash.Sum64() >> 2), Len: 1}
}

// pidNamespace names the set of processes that this one can see, or is empty if that is unknown.
func pidNamespace() string {
	var stat unix.Stat_t
	if err := unix.Stat("/proc/self/ns/pid", &stat); err != nil {
		return ""
	}
	return strconv.FormatUint(stat.Ino, 10)
}
