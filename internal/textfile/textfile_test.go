package textfile

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	for _, data := range []string{"é", "\xef\xbb\xbfé", "\xff\xfe\xe9\x00", "\xfe\xff\x00\xe9"} {
		if err := WriteAtomic(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		if text, err := Read(path, int64(len(data))); text != "é" || err != nil {
			t.Errorf("%q read as %q, %v", data, text, err)
		}
		if _, err := Read(path, int64(len(data)-1)); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("past the limit: %v", err)
		}
	}
}

func TestWriteAtomicKeepsLinkAndMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symlinks and file modes")
	}
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	for _, err := range []error{WriteAtomic(target, nil, 0o640), os.Symlink(target, link), WriteAtomic(link, []byte("new"), 0o666)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if info, err := os.Stat(target); err != nil || info.Size() != 3 || info.Mode() != 0o640 {
		t.Errorf("the target is %v, %v", info, err)
	}
}

func TestAPrivateFileHasNoPublicCopyWhileItIsWritten(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	_, err = Publish(root, "a.md", []byte("secret"), 0o600, func(temp string) error {
		info, err := root.Stat(temp)
		if err == nil && info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("the copy has the mode %v", info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
