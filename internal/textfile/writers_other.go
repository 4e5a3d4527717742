//go:build !linux

package textfile

import (
	"os"
	"time"
)

// quietTime is how long after its last change a file counts as saved.
const quietTime = 100 * time.Millisecond

// openForWriting is false, as only Linux tells.
func openForWriting(*os.Root, string) bool { return false }
