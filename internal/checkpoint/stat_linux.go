package checkpoint

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func identityOf(info fs.FileInfo) (changeTime int64, id uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ctim.Nano(), stat.Ino
}

// birthOf returns when a file was made. Where the file system does not say, that is its last change.
func birthOf(path string, s stamp) time.Time {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 || stat.Btime.Sec == 0 {
		return time.Unix(0, s.ChangeTime)
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}
