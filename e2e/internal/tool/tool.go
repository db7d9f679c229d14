// Package tool runs the outside programs that tests need.
package tool

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Path finds a program that scripts/setup installs, for a test in a folder of e2e. A missing one skips the test, but fails it in CI.
func Path(t *testing.T, name string) string {
	t.Helper()
	installed, _ := filepath.Abs(filepath.Join("..", "..", ".cache", "tools", "bin", name))
	for _, candidate := range []string{installed, name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed", name)
	}
	t.Skipf("%s is not installed; see scripts/setup", name)
	return ""
}

// Command returns a command that runs in dir, and ends with the test.
func Command(t *testing.T, dir, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	return cmd
}

// Run returns the standard output of a command that must succeed.
func Run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := Command(t, dir, name, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", name, strings.Join(args, " "), err, out, &complaints)
	}
	return string(out)
}
