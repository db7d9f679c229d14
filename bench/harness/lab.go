package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Lab is where one benchmark runs. Its processes and files go when the benchmark ends.
// Its methods are for one goroutine at a time.
type Lab struct {
	// Root is the checkout, and Temp an empty folder.
	Root, Temp string

	cores     []string
	built     map[string]string
	processes []*Process
	// profiled adds a profiler to the programs that are built from now on.
	profiled bool
}

// Cores says where a process runs.
type Cores int

// The gateway under test has one core to itself. The load and the services share another.
const (
	AllCores Cores = iota
	GatewayCore
	LoadCore
	BothCores
)

func newLab() (*Lab, error) {
	root, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	lab := &Lab{Root: root, built: map[string]string{}}
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil, err
	}
	for core := 0; len(lab.cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			lab.cores = append(lab.cores, strconv.Itoa(core))
		}
	}
	if len(lab.cores) < 2 {
		return nil, errors.New("the benchmarks need two cores")
	}
	lab.Temp, err = os.MkdirTemp("", "mainstay-bench-")
	return lab, err
}

func (l *Lab) close() {
	for _, p := range l.processes {
		p.Stop()
	}
	if err := os.RemoveAll(l.Temp); err != nil {
		log.Println(err)
	}
}

// Path returns the absolute path of a file in the checkout. An absolute path stays as it is.
func (l *Lab) Path(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(l.Root, file)
}

func (l *Lab) coreList(cores Cores) string {
	switch cores {
	case GatewayCore:
		return l.cores[0]
	case LoadCore:
		return l.cores[1]
	case BothCores:
		return strings.Join(l.cores[:2], ",")
	default:
		return strings.Join(l.cores, ",")
	}
}

// PinSelf moves this process, with the load and the services that it runs, to the load's core.
func (l *Lab) PinSelf() error {
	runtime.GOMAXPROCS(1)
	return exec.Command("taskset", "--all-tasks", "--cpu-list", "--pid", l.coreList(LoadCore), strconv.Itoa(os.Getpid())).Run()
}

// Command returns a command that will run on the given cores, in the lab's own folder.
func (l *Lab) Command(ctx context.Context, cores Cores, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"--cpu-list", l.coreList(cores)}, args...)...)
	cmd.Dir = l.Temp
	cmd.SysProcAttr = &unix.SysProcAttr{Pdeathsig: unix.SIGKILL}
	return cmd
}

// Build compiles the program in a folder of the checkout, once, and returns its path. "." is Mainstay.
func (l *Lab) Build(ctx context.Context, dir string) (string, error) {
	if program, ok := l.built[dir]; ok {
		return program, nil
	}
	name := strings.ReplaceAll(filepath.Join("mainstay", dir), "/", "-")
	log.Println("building", name)
	program := l.Path(".cache/bench/bin/" + name)
	args := []string{"go", "build", "-C", l.Path(dir), "-o", program}
	if l.profiled {
		overlay, err := l.profilerOverlay(dir)
		if err != nil {
			return "", err
		}
		args = append(args, "-overlay", overlay)
	}
	if out, err := l.Command(ctx, AllCores, args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	l.built[dir] = program
	return program, nil
}

// profilerOverlay returns a file for `go build -overlay` that adds profiler.go.txt
// to the program in dir, so that the product needs no hook for profiling.
func (l *Lab) profilerOverlay(dir string) (string, error) {
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {
		filepath.Join(l.Path(dir), "profiler.go"): l.Path("bench/harness/profiler.go.txt"),
	}})
	if err != nil {
		return "", err
	}
	file := filepath.Join(l.Temp, "overlay.json")
	return file, os.WriteFile(file, overlay, 0o644)
}
