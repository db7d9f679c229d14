//go:build !linux

package storetest

import "os/exec"

// Command is [exec.Command]. Only on Linux does the process end with this one.
func Command(program string, args ...string) *exec.Cmd { return exec.Command(program, args...) }

// Only Linux containers run tests as root, so there is no user to change.
func dropRoot(*exec.Cmd)    {}
func handOver(string) error { return nil }
