// Command fetch copies GraphiQL's files from npm into the folder "files".
// It skips those that are there already, and refuses one whose hash is not the pinned one.
package main

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/mainstay/mainstay/server/graphiql"
)

func main() {
	for _, file := range graphiql.Files() {
		if err := fetch(file, filepath.Join("files", file.Name())); err != nil {
			fmt.Fprintf(os.Stderr, "fetching %s: %v\n", file.Name(), err)
			os.Exit(1)
		}
	}
}

func fetch(file graphiql.File, target string) error {
	if content, err := os.ReadFile(target); err == nil && integrity(content) == file.Integrity {
		return nil
	}
	scratch, err := os.MkdirTemp("", "graphiql")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	pkg, path := file.Source()
	pack := exec.Command("npm", "pack", "--loglevel=error", "--fetch-retries=0", pkg)
	pack.Dir, pack.Stderr = scratch, os.Stderr
	archive, err := pack.Output()
	if err != nil {
		return fmt.Errorf("npm pack: %w", err)
	}
	content, err := extract(filepath.Join(scratch, strings.TrimSpace(string(archive))), "package/"+path)
	if err != nil {
		return err
	}
	if got := integrity(content); got != file.Integrity {
		return fmt.Errorf("its hash is %s, not %s", got, file.Integrity)
	}
	return os.WriteFile(target, content, 0o644)
}

func extract(archive, name string) ([]byte, error) {
	compressed, err := os.Open(archive)
	if err != nil {
		return nil, err
	}
	defer compressed.Close()
	plain, err := gzip.NewReader(compressed)
	if err != nil {
		return nil, err
	}
	for entries := tar.NewReader(plain); ; {
		entry, err := entries.Next()
		if err != nil {
			return nil, fmt.Errorf("looking for %s: %w", name, err)
		}
		if entry.Name == name {
			return io.ReadAll(entries)
		}
	}
}

func integrity(content []byte) string {
	sum := sha256.Sum256(content)
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
