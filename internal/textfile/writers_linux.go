package textfile

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// quietTime is how long after its last change a file counts as saved. Here its writers can be seen.
const quietTime time.Duration = 0

// openForWriting reports whether any process has the file open for writing, in which case Linux
// refuses a read lease. It is false where there are no leases, as on another user's file.
func openForWriting(root *os.Root, name string) bool {
	file, err := root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing ends it too, unless we have just forked
	}
	return errors.Is(err, unix.EAGAIN)
}
