package checkpoint

import (
	"io/fs"
	"syscall"
	"time"
)

// identityOf makes do with what a listing gives: the time of the last write, and the time of
// creation, which stays with a file that is moved.
func identityOf(info fs.FileInfo) (changeTime int64, id uint64) {
	data := info.Sys().(*syscall.Win32FileAttributeData)
	return data.LastWriteTime.Nanoseconds(), uint64(data.CreationTime.Nanoseconds())
}

// birthOf returns when a file was made.
func birthOf(_ string, s stamp) time.Time { return time.Unix(0, int64(s.ID)) }
