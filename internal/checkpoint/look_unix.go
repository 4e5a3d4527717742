//go:build unix

package checkpoint

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// lookInside stamps the files of one folder as [stampOf] would. It is most of a checkpoint's time,
// and so does without an [fs.FileInfo] for each file.
func lookInside(dirPath string, files []file) {
	dir, err := os.OpenFile(dirPath, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer dir.Close()
	fd := int(dir.Fd())
	for i := range files {
		if base, storable := files[i].base(); storable {
			files[i].now = stampAt(fd, base)
		}
	}
}

func stampAt(dir int, name string) stamp {
	var stat unix.Stat_t
	err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.EINTR) {
		return stampAt(dir, name)
	}
	kind := stat.Mode & unix.S_IFMT
	if err != nil || (kind != unix.S_IFREG && kind != unix.S_IFLNK) {
		return stamp{}
	}
	s := stamp{Size: stat.Size, ModTime: stat.Mtim.Nano(), ChangeTime: stat.Ctim.Nano(), ID: stat.Ino, Mode: fs.FileMode(stat.Mode).Perm()}
	if kind == unix.S_IFLNK {
		s.Mode |= fs.ModeSymlink
	}
	return s
}
