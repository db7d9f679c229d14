// Package cases runs case files, whose format docs/testing.md describes. A case is
// played against a real gateway, with a stand-in on loopback for each service.
//
//	file.go, script.go, replies.go   read a case
//	project.go                       loads the user's project, cut off from all that is outside
//	services.go, serve_*.go          answer the gateway's calls, in each protocol
//	client.go, compare.go            send a query, and judge its response
package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/problem"
)

// DefaultDir is the folder, beside a project's settings, that holds its cases.
const DefaultDir = "tests"

// Runner runs cases against one project. It is safe for concurrent use.
type Runner struct {
	// Settings is the path of the project's mainstay.yaml.
	Settings string
	// Options go to each case's gateway.
	Options []gateway.Option
	// Update rewrites a case's expectations, where nothing else is wrong with it.
	Update bool
	// Down names services that refuse connections until a case gives them replies.
	Down []string
	// Patience is how long to wait for calls that a response did not wait for. The default is 3 s.
	Patience time.Duration
}

// Result is what came of one case.
type Result struct {
	// Failures is empty when the case passed.
	Failures problem.List
	// Updated is set when the file was rewritten.
	Updated bool
	// Responses holds every body that the gateway sent, and Log all that it logged.
	Responses []string
	Log       string
}

// Report returns the failures, and then the log that may explain them.
func (r *Result) Report() string {
	if r.Log == "" {
		return r.Failures.Error()
	}
	return r.Failures.Error() + "\nThe gateway's log:\n    " + indent(r.Log)
}

// Find returns the files among paths, and the .txtar files beneath the folders. It is an error to find none.
func Find(paths ...string) ([]string, error) {
	var files []string
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("there is no file or folder %s", path)
		} else if !info.IsDir() {
			files = append(files, filepath.Clean(path))
			continue
		}
		found, err := doublestar.Glob(os.DirFS(path), "**/*.txtar", doublestar.WithFilesOnly(), doublestar.WithCaseInsensitive(), doublestar.WithFailOnIOErrors())
		if err != nil {
			return nil, err
		} else if len(found) == 0 {
			return nil, fmt.Errorf("there is no .txtar file in %s", path)
		}
		for _, name := range found {
			files = append(files, filepath.Join(path, name))
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// Run runs the case in a file. It returns an error when no case could run: the project itself has mistakes, or ctx has ended.
func (r *Runner) Run(ctx context.Context, path string) (*Result, error) {
	f, problems := readFile(path)
	if problems != nil {
		return &Result{Failures: problems}, nil
	}
	script, problems := parseScript(f)
	if problems != nil {
		return &Result{Failures: problems}, nil
	}
	p := &play{Runner: r, script: script}
	if err := cmp.Or(p.run(ctx), ctx.Err()); err != nil {
		mistakes, _ := errors.AsType[problem.List](err)
		if script.schema == nil && script.settings == nil || mistakes == nil {
			return nil, err
		}
		return &Result{Failures: mistakes}, nil
	}
	p.mu.Lock() // a call may outlive its response, and log how it ended
	defer p.mu.Unlock()
	result := &Result{Failures: slices.Concat(p.failures, p.differences), Responses: p.responses, Log: p.log.String()}
	if r.Update && p.failures == nil && p.differences != nil {
		return &Result{Updated: true, Responses: result.Responses, Log: result.Log}, f.write()
	}
	result.Failures = result.Failures.Sorted()
	return result, nil
}

// play is one run of a case.
type play struct {
	*Runner
	*script
	project  *project
	services *services
	client   *client

	mu sync.Mutex // guards what follows, and the script's file
	// differences are the failures that an update would remove.
	failures, differences problem.List
	responses             []string
	log                   strings.Builder
}

// Write adds to the log.
func (p *play) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(line)
}

func (p *play) fail(line int, hint, format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures = append(p.failures, p.file.problem(line, hint, format, args...))
}

func (p *play) run(ctx context.Context) error {
	p.services = newServices(p.fail, p.Down)
	p.project = &project{script: p.script, services: p.services}
	logger := slog.New(slog.NewTextHandler(p, &slog.HandlerOptions{ReplaceAttr: withoutTime}))
	gw, err := gateway.New(p.Settings, append(slices.Clip(p.Options), gateway.WithLoader(p.project), gateway.WithLogger(logger), gateway.Dev())...)
	if err != nil {
		return err
	}
	if p.client, err = serve(gw); err == nil {
		if p.failures = p.check(p.project.Loaded); p.failures == nil {
			p.steps(ctx)
		}
		p.client.close()
	}
	p.services.stop() // first, or the gateway would wait for a write that hangs
	return errors.Join(err, gw.Close())
}

func (p *play) steps(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, s := range p.script.steps {
		p.services.begin(s)
		running.Go(func() { p.ask(ctx, s) })
		if !s.background {
			running.Wait()
			p.compareCalls(ctx, s)
			p.services.forgetCalls()
		}
	}
}

func withoutTime(groups []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey && len(groups) == 0 {
		return slog.Attr{}
	}
	return attr
}

// indent lines up a text's later lines beneath a problem's hint.
func indent(text string) string {
	return strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n    ")
}
