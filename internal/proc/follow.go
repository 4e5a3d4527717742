package proc

import (
	"errors"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/spool"
)

const (
	followInterval = 20 * time.Millisecond
	// maxFollowed stops a program that would fill the disk, since a file, unlike a pipe, never
	// makes its writer wait.
	maxFollowed = 1 << 30
)

// ErrFlood is the error of a run that passed that limit.
var ErrFlood = errors.New("it printed more than 1 GiB and was stopped")

// follower copies a file to a writer while a process appends to it.
type follower struct {
	file           *os.File
	stopping, done chan struct{}
}

// follow starts to copy a new temporary file to dst. It reports false where a pipe must do: on
// Windows, whose pipes lose nothing, and where no file can be made. dst must not panic.
func (s *streams) follow(dst io.Writer) bool {
	if runtime.GOOS == "windows" {
		return false
	}
	file, err := spool.TempFile()
	if err != nil {
		return false
	}
	s.followed = &follower{file: file, stopping: make(chan struct{}), done: make(chan struct{})}
	go s.followed.run(dst, s.abort)
	return true
}

func (f *follower) run(dst io.Writer, abort func(error)) {
	defer f.file.Close() // last, since freeing its blocks need not be waited for
	defer close(f.done)
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	// The section has its own offset, so reading does not move the one that the process writes at.
	src := io.NewSectionReader(f.file, 0, maxFollowed)
	buf := make([]byte, 32<<10)
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-f.stopping:
			last = true
		}
		for {
			if info, err := f.file.Stat(); err == nil && info.Size() > maxFollowed {
				abort(ErrFlood)
				return
			}
			n, err := src.Read(buf)
			_, _ = dst.Write(buf[:n])
			if err != nil {
				break
			}
		}
	}
}

// stop returns once the rest of the file has been copied.
func (f *follower) stop() {
	close(f.stopping)
	<-f.done
}
