package checkpoint

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAFileThatAnEditorIsSavingIsNotTakenForDeleted(t *testing.T) {
	root := t.TempDir()
	last := index{names: []string{"a.txt"}, stamps: []stamp{{Size: 1}}}
	list := func() ([]string, error) {
		time.Sleep(100 * time.Millisecond) // the known files are looked at meanwhile
		return last.names, os.WriteFile(filepath.Join(root, "a.txt"), []byte("saved"), 0o600)
	}

	files, err := scan(root, last, Options{List: list})

	if err != nil || len(files) != 1 || files[0].now.Size != int64(len("saved")) {
		t.Errorf("found %+v, %v", files, err)
	}
}
