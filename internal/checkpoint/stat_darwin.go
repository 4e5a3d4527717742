package checkpoint

import (
	"io/fs"
	"syscall"
	"time"
)

func identityOf(info fs.FileInfo) (changeTime int64, id uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ctimespec.Nano(), stat.Ino
}

// birthOf returns a file's last change. Its birth time is no guide here, since a copy inherits that.
func birthOf(_ string, s stamp) time.Time { return time.Unix(0, s.ChangeTime) }
