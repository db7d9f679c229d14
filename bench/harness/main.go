// Package harness is what every benchmark shares: a network with only loopback,
// pinned processes whose CPU time and memory can be read, the contenders, a
// load that checks every response, and Markdown tables.
//
// A benchmark is a [Command]. One that measures the cost of a request needs
// only a list of [Workload] for a [Comparison]. The package runs on Linux only.
package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// Command is one benchmark.
type Command struct {
	Name, Summary string
	// Flags declares the benchmark's flags, and returns the function that runs it once they are parsed.
	Flags func(*flag.FlagSet) Run
}

// Run runs a benchmark. Tables go to standard output, and progress to the log.
type Run func(ctx context.Context, lab *Lab) error

// Main runs the command that the arguments name, or the first, and exits if it fails.
func Main(commands ...Command) {
	log.SetFlags(0)
	command, args := commands[0], os.Args[1:]
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == args[0] })
		if i < 0 {
			log.Println("Usage: scripts/bench [BENCHMARK] [FLAGS]. -h lists a benchmark's flags.")
			for _, c := range commands {
				log.Printf("  %-10s %s", c.Name, c.Summary)
			}
			os.Exit(2)
		}
		command, args = commands[i], args[1:]
	}

	flags := flag.NewFlagSet("scripts/bench "+command.Name, flag.ExitOnError)
	run := command.Flags(flags)
	if _ = flags.Parse(args); flags.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flags.Arg(0))
	}

	if !isolated() {
		err := restartIsolated()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			os.Exit(exit.ExitCode())
		} else if err != nil {
			log.Fatalf("cannot make a network namespace, which needs root or unprivileged user namespaces: %v", err)
		}
		return
	}
	if err := runInLab(run); err != nil {
		log.Fatal(err)
	}
}

func runInLab(run Run) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("bringing up loopback: %w", err)
	}
	lab, err := newLab()
	if err != nil {
		return err
	}
	defer lab.close()
	return run(ctx, lab)
}
