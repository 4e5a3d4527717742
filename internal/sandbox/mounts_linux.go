package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

func (f fence) enterNamespaces() error {
	if !f.Mounts {
		return nil
	}
	dir, err := unix.Getwd()
	if err != nil {
		return err
	}
	if err := f.mount(); err != nil {
		return err
	}
	if f.Offline {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("loopback: %w", err)
		}
	}
	return os.Chdir(dir) // the old working folder lies beneath the new mounts
}

// mount makes every mount read-only, and lays one over the path of each rule.
func (f fence) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	list := f.Rules
	if f.Nested {
		list = append(rules{{Path: "/proc", Mode: writable, IsDir: true}}, list...) // it maps its users there
	}
	// The copies are taken first, while all is still visible and writable.
	copies := make([]int, len(list))
	for i, r := range list {
		var err error
		copies[i], err = copyOf(r)
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("%s: %w", r.Path, err)
		}
	}
	if err := restrictMount(unix.AT_FDCWD, "/", unix.MOUNT_ATTR_RDONLY); err != nil {
		return fmt.Errorf("making the mounts read-only: %w", err)
	}
	if !slices.ContainsFunc(list, func(r rule) bool { return isWithin(sharedMemory, r.Path) }) {
		_ = unix.Mount("tmpfs", sharedMemory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "") // not every system has it
	}
	for i, r := range list {
		var err error
		if r.Mode == hidden && r.IsDir {
			err = cover(r.Path, list[i+1:])
		} else if copies[i] >= 0 {
			err = unix.MoveMount(copies[i], "", unix.AT_FDCWD, r.Path, unix.MOVE_MOUNT_F_EMPTY_PATH)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) { // what has just been removed needs no rule
			return fmt.Errorf("%s: %w", r.Path, err)
		}
	}
	return nil
}

const sharedMemory = "/dev/shm"

// copyOf returns the mount to lay over a rule's path, or -1. That for a hidden file is a device
// which nobody may open, not even root.
func copyOf(r rule) (int, error) {
	source, limits := cmp.Or(r.Source, r.Path), uint64(unix.MOUNT_ATTR_RDONLY)
	switch {
	case r.Mode == hidden && r.IsDir:
		return -1, nil
	case r.Mode == hidden:
		source, limits = os.DevNull, limits|unix.MOUNT_ATTR_NODEV
	}
	fd, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return -1, err
	}
	if r.Mode == writable {
		return fd, nil
	}
	return fd, restrictMount(fd, "", limits)
}

func restrictMount(fd int, path string, limits uint64) error {
	return unix.MountSetattr(fd, path, unix.AT_RECURSIVE|unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: limits})
}

// cover hides a folder beneath an empty one, which has only a place for each later rule inside it.
func cover(dir string, later rules) error {
	if err := unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return err
	}
	for _, r := range later {
		if !isWithin(dir, r.Path) {
			continue
		}
		err := os.MkdirAll(filepath.Dir(r.Path), 0o755)
		if r.IsDir {
			err = errors.Join(err, os.MkdirAll(r.Path, 0o755))
		} else {
			err = errors.Join(err, os.WriteFile(r.Path, nil, 0o600))
		}
		if err != nil {
			return err
		}
	}
	return restrictMount(unix.AT_FDCWD, dir, unix.MOUNT_ATTR_RDONLY)
}

// raiseLoopback lets a command with no network still talk to itself, as tests do.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
