package harness

import (
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolated reports whether loopback is the only way out of this process. Every
// benchmark runs so: no load can leave the machine, Tailcall's update check,
// which has no switch, finds no network, and all ports are free.
func isolated() bool {
	interfaces, err := net.Interfaces()
	return err == nil && os.Getenv(restarted) != "" && !slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	})
}

const restarted = "MAINSTAY_BENCH_ISOLATED"

// restartIsolated runs this program again in a new network namespace, and waits for it.
func restartIsolated() error {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...) //nolint:gosec // this program, with its own arguments
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), restarted+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin")
	attr := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGTERM}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	cmd.SysProcAttr = attr
	if err := cmd.Start(); err != nil {
		return err
	}
	signal.Ignore(os.Interrupt) // Ctrl-C reaches the child too, which cleans up
	return cmd.Wait()
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
