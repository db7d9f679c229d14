package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// transaction writes files, each in one step, and can put them all back.
type transaction struct{ undos []func() error }

func (t *transaction) write(path string, content []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	undo, mode := func() error { return os.Remove(path) }, fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		old, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		mode = info.Mode().Perm()
		undo = func() error { return replace(path, old, mode) }
	}
	if err := replace(path, content, mode); err != nil {
		return err
	}
	t.undos = append(t.undos, undo)
	return nil
}

func (t *transaction) undo() (err error) {
	for _, undo := range slices.Backward(t.undos) {
		err = errors.Join(err, undo())
	}
	return err
}

func replace(path string, content []byte, mode fs.FileMode) error {
	draft := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	defer os.Remove(draft)
	if err := os.WriteFile(draft, content, mode); err != nil { //nolint:gosec // the user names the folder
		return err
	}
	return os.Rename(draft, path)
}
