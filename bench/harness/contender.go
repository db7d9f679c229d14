package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// Contender is a gateway with its settings. It serves /graphql on Port, which it
// finds in $PORT. Files are named by their path in the checkout.
type Contender struct {
	// Name heads its column. The one named [Ours] is compared with the rest.
	Name string
	Port int
	Env  []string

	args func(context.Context, *Lab) ([]string, error)
	// compiles is the CPU time after which a JIT compiler has done its work.
	compiles time.Duration
}

// Ours is the name of the contender under test.
const Ours = "Mainstay"

// Mainstay is `mainstay serve`, built from this checkout. Its settings should
// listen on ${PORT}, and put the admin port on ${ADMIN_PORT} if two are to run at once.
func Mainstay(config string, env ...string) Contender {
	return Contender{Name: Ours, Port: 8080, Env: env, args: func(ctx context.Context, lab *Lab) ([]string, error) {
		program, err := lab.Build(ctx, ".")
		return []string{program, "serve", "--config", lab.Path(config)}, err
	}}
}

// Tailcall runs a schema, which must set `@server(port: 8081, workers: 1)`.
func Tailcall(schema string) Contender {
	env := []string{"TAILCALL_TRACKER=false"}
	return Contender{Name: "Tailcall", Port: 8081, Env: env, args: func(_ context.Context, lab *Lab) ([]string, error) {
		args := []string{lab.Path("bench/peers/node_modules/@tailcallhq/core-linux-x64-gnu/bin/tailcall"), "start", lab.Path(schema)}
		// scripts/setup installs this glibc where the system's is too old.
		lib := lab.Path(".cache/bench/glibc/x86_64-conda-linux-gnu/sysroot/lib64")
		if _, err := os.Stat(lib); err == nil {
			args = append([]string{lib + "/ld-linux-x86-64.so.2", "--library-path", lib}, args...)
		}
		return args, nil
	}}
}

// Mercurius runs a Node.js script, which lies under bench/peers to find its packages.
func Mercurius(script string, env ...string) Contender {
	env = append([]string{"NODE_ENV=production"}, env...)
	return Contender{Name: "Mercurius", Port: 8082, Env: env, compiles: 5 * time.Second, args: func(_ context.Context, lab *Lab) ([]string, error) {
		return []string{"node", lab.Path(script)}, nil
	}}
}

// Grafbase is the router of Grafbase's CLI, which composes the subgraphs that its settings list.
func Grafbase(config string) Contender {
	const port = 8084
	return Contender{Name: "Grafbase", Port: port, Env: []string{"DO_NOT_TRACK=1"}, args: func(_ context.Context, lab *Lab) ([]string, error) {
		program := lab.Path("bench/peers/routers/node_modules/@grafbase/cli-x86_64-unknown-linux-musl/grafbase")
		return []string{program, "--home", lab.Temp, "dev", "--config", lab.Path(config), "--listen-address", loopback(port)}, nil
	}}
}

// HiveGateway serves a supergraph in one process, with the planner of Hive Router.
func HiveGateway(config, supergraph string) Contender {
	env := []string{"NODE_ENV=production"}
	return Contender{Name: "Hive", Port: 8085, Env: env, compiles: 8 * time.Second, args: func(_ context.Context, lab *Lab) ([]string, error) {
		// scripts/setup installs this Node.js where the system's is too old.
		node, err := exec.LookPath(lab.Path(".cache/bench/node/bin/node"))
		if err != nil {
			node = "node"
		}
		return []string{
			node, lab.Path("bench/peers/routers/node_modules/.bin/hive-gateway"), "supergraph", supergraph,
			"--hive-router-runtime", "--config-path", lab.Path(config), "--host", "127.0.0.1", "--fork", "1",
		}, nil
	}}
}

// GoProgram builds and runs the program in a folder.
func GoProgram(name string, port int, dir string, args ...string) Contender {
	return Contender{Name: name, Port: port, args: func(ctx context.Context, lab *Lab) ([]string, error) {
		program, err := lab.Build(ctx, dir)
		return append([]string{program}, args...), err
	}}
}

// Start starts the contender on the gateway's core.
func (c Contender) Start(ctx context.Context, lab *Lab) (*Process, error) {
	return c.StartOn(ctx, lab, GatewayCore)
}

// StartOn starts the contender on the given cores.
func (c Contender) StartOn(ctx context.Context, lab *Lab, cores Cores) (*Process, error) {
	args, err := c.args(ctx, lab)
	if err != nil {
		return nil, err
	}
	env := append([]string{
		"PORT=" + strconv.Itoa(c.Port),
		fmt.Sprint("ADMIN_PORT=", c.Port+1010),
		"PROFILER_ADDRESS=" + c.profilerAddress(),
		"BENCH_ROOT=" + lab.Root,
	}, c.Env...)
	return lab.Start(ctx, Program{Name: c.Name, Args: args, Env: env, Cores: cores, Port: c.Port})
}

func (c Contender) profilerAddress() string { return loopback(c.Port + 2020) }
