package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

const (
	toRead = ll.AccessFSReadFile | ll.AccessFSExecute
	// onFiles holds the rights that apply to something other than a folder.
	onFiles   = toRead | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
	onDevices = toRead | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
)

// devices are those that ordinary programs write to.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"}

// nameServices are the sockets through which the system looks up hosts and users.
var nameServices = []string{"/run/systemd/resolve", "/run/systemd/userdb", "/var/run/nscd", "/var/lib/sss/pipes/nss", "/run/avahi-daemon"}

// restrictPaths applies Landlock, which can only allow.
func (f fence) restrictPaths() error {
	if f.Landlock == 0 {
		return nil
	}
	versions := []landlock.Config{landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9}
	version := versions[min(f.Landlock, len(versions))-1]
	config := landlock.Config{HandledAccessFS: version.HandledAccessFS, Scoped: version.Scoped}

	var allowed []landlock.Rule
	allow := func(access landlock.AccessFSSet, paths ...string) {
		for _, path := range paths {
			info, err := os.Stat(path)
			if err != nil {
				continue
			}
			rights := access & config.HandledAccessFS
			if !info.IsDir() {
				rights &= onFiles
			}
			allowed = append(allowed, landlock.PathAccess(rights, path).IgnoreIfMissing())
		}
	}
	toWrite := config.HandledAccessFS &^ (ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
	allow(toWrite, f.Temp)
	if f.Offline {
		toWrite &^= ll.AccessFSResolveUnix
	} else {
		allow(ll.AccessFSResolveUnix, nameServices...)
	}
	allow(ll.AccessFSReadDir, "/")
	allow(toRead, f.readable("/")...)
	allow(onDevices, devices...)
	if f.Mounts {
		allow(toWrite, sharedMemory)
	}
	for _, r := range f.Rules {
		switch r.Mode {
		case writable:
			allow(toWrite, r.Path)
		case readable:
			allow(toRead, f.readable(r.Path)...)
		}
	}
	return config.Restrict(allowed...)
}

// readable returns the paths that cover all of path but what is hidden in it. Without mounts to
// hide that, a folder which holds something hidden is replaced by its entries.
func (f fence) readable(path string) []string {
	if f.Mounts || !slices.ContainsFunc(f.Rules, func(r rule) bool { return r.Mode == hidden && isWithin(path, r.Path) }) {
		return []string{path}
	}
	if f.Rules.modeOf(path) == hidden {
		return nil
	}
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	var list []string
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink { // a link is judged by where it leads
			list = append(list, f.readable(filepath.Join(path, entry.Name()))...)
		}
	}
	return list
}
