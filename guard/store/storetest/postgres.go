package storetest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres starts a PostgreSQL server that lasts as long as the test.
func Postgres(t testing.TB) *Server {
	t.Helper()
	return forTest(t, StartPostgres)
}

// StartPostgres starts a PostgreSQL server with default durability, which the caller must close.
func StartPostgres() (*Server, error) {
	return startPostgres("initdb", "--username=mainstay", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8")
}

// PostgresReplica starts a streaming replica of a PostgreSQL server, which lasts as long as the test.
func PostgresReplica(t testing.TB, primary *Server) *Server {
	t.Helper()
	return forTest(t, func() (*Server, error) {
		return startPostgres("pg_basebackup", "--dbname", primary.URL, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	})
}

// startPostgres starts a server on the files that a program makes.
func startPostgres(program string, args ...string) (*Server, error) {
	bin, err := postgresDir()
	if err != nil {
		return nil, err
	}
	s, err := newServer("postgres")
	if err != nil {
		return nil, err
	}
	data := filepath.Join(s.dir, "data")
	command := func(program string, args ...string) *exec.Cmd {
		cmd := Command(filepath.Join(bin, program), append(args, "-D", data)...)
		cmd.Dir = s.dir
		dropRoot(cmd)
		return cmd
	}
	s.URL, s.halt = "postgres://mainstay@"+s.Addr+"/postgres?sslmode=disable", syscall.SIGQUIT
	s.command = func() *exec.Cmd {
		return command("postgres", "-h", "127.0.0.1", "-p", s.port(), "-k", "", "-N", "300")
	}
	s.ping = func(ctx context.Context) error { return s.exec(ctx, "SELECT 1") }
	if err := handOver(s.dir); err != nil {
		return s.started(err)
	}
	output, err := command(program, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return s.started(err)
}

// NewDatabase returns the URL of an empty store in a PostgreSQL server. It is a
// schema of its own, which is much quicker to make than a database.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	if err := s.exec(t.Context(), "CREATE SCHEMA "+name); err != nil {
		t.Fatal(err)
	}
	return s.URL + "&search_path=" + name
}

func (s *Server) exec(ctx context.Context, statement string) error {
	conn, err := pgx.Connect(ctx, s.URL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

// postgresDir finds the server's programs on PATH, or where Debian keeps them.
func postgresDir() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb) // the other programs may have no links
		return filepath.Dir(initdb), err
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if len(found) == 0 {
		return "", fmt.Errorf("PostgreSQL's initdb is %w", ErrMissing)
	}
	return filepath.Dir(found[len(found)-1]), nil
}
