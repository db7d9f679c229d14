package harness

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Program is a server to start.
type Program struct {
	Name  string
	Args  []string
	Env   []string // added to this process's
	Cores Cores
	// Port is where it listens, on 127.0.0.1.
	Port int
}

// Process is a running server.
type Process struct {
	// Address is its host and port.
	Address string

	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start starts a server and waits until it accepts connections.
func (l *Lab) Start(ctx context.Context, program Program) (*Process, error) {
	output, err := os.CreateTemp(l.Temp, "*.log")
	if err != nil {
		return nil, err
	}
	defer output.Close()

	cmd := l.Command(ctx, program.Cores, program.Args...)
	cmd.Env = append(os.Environ(), program.Env...)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", program.Name, err)
	}
	p := &Process{Address: loopback(program.Port), cmd: cmd, log: output.Name(), exited: make(chan struct{})}
	l.processes = append(l.processes, p)
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()

	for giveUp := time.After(time.Minute); ; {
		if conn, err := net.Dial("tcp", p.Address); err == nil {
			return p, conn.Close()
		}
		select {
		case <-p.exited:
			return nil, fmt.Errorf("%s exited as it started:\n%s", program.Name, p.Log())
		case <-giveUp:
			return nil, fmt.Errorf("%s does not listen on %s:\n%s", program.Name, p.Address, p.Log())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// URL returns the address of a gateway's GraphQL endpoint.
func (p *Process) URL() string { return "http://" + p.Address + "/graphql" }

// Stop kills the process and waits for it. It may be called again.
func (p *Process) Stop() {
	_ = p.cmd.Process.Kill() // fails only when it has exited already
	<-p.exited
}

// Log returns the end of what the process has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log)
	return string(text[max(0, len(text)-2000):])
}

// CPU returns the time that all of the process's threads have run so far, in user code and in the kernel.
func (p *Process) CPU() (time.Duration, error) {
	// The clock that clock_getcpuclockid(3) gives. It is the sum of /proc/PID/task/*/schedstat,
	// with the threads that have ended.
	clock := int32(^p.cmd.Process.Pid<<3 | 2)
	var t unix.Timespec
	err := unix.ClockGettime(clock, &t)
	return time.Duration(t.Nano()), err
}

// Memory is a process's resident bytes.
type Memory struct {
	Now, Peak int64
	// Own is Now without the pages of its program and libraries, which the kernel
	// shares between processes and drops when memory is short.
	Own int64
}

// Memory returns what the process has in memory.
func (p *Process) Memory() (m Memory, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return m, err
	}
	_, lines, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscanf(lines, "%d kB\nVmRSS: %d kB\nRssAnon: %d kB", &m.Peak, &m.Now, &m.Own)
	return Memory{Now: m.Now << 10, Peak: m.Peak << 10, Own: m.Own << 10}, err
}
