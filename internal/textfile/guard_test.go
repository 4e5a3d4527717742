//go:build unix

package textfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func wantOnly(t *testing.T, path, want string) {
	t.Helper()
	got, _ := os.ReadFile(path)
	beside, _ := os.ReadDir(filepath.Dir(path))
	if string(got) != want || len(beside) != 1 {
		t.Errorf("the file holds %q, want %q; its folder holds %v", got, want, beside)
	}
}

func TestGuardTakesBackACommitThatMetASave(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "note")
	root, err := os.OpenRoot(dir)
	if err := errors.Join(err, os.WriteFile(path, []byte("old"), 0o644)); err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	var editor *os.File
	err = Guard(root, "note", []byte("old"), func() (err error) {
		editor, err = os.Create(path)
		return errors.Join(err, WriteAtomic(path, []byte("ours"), 0o644))
	})
	if !errors.Is(err, ErrChanged) {
		t.Fatalf("Guard = %v", err)
	}
	_, err = editor.WriteString("saved")
	if err := errors.Join(err, editor.Close()); err != nil {
		t.Fatal(err)
	}
	wantOnly(t, path, "saved")
}

func TestEditKeepsWhatAnEditorSavedMeanwhile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	err := Edit(path, 100, 0o644, func(text string) (string, error) {
		if text == "" {
			return "ours", os.WriteFile(path, []byte("saved, "), 0o644)
		}
		return text + "ours", nil
	})
	if err != nil {
		t.Fatal(err)
	}
	wantOnly(t, path, "saved, ours")
}
