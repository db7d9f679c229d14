package blog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mainstay/mainstay/bench/harness"
)

// Service is an nginx on 127.0.0.1:4000, with TLS on port 4443 and HTTP/2 over TLS on 4444.
// It answers 401 to a call with no Authorization header, and 500 at a path that has no reply.
type Service struct {
	// Certificate is the path of the PEM file that its TLS clients must trust.
	Certificate string

	dir    string
	nginx  *harness.Process
	checks int64
}

// Serve starts the service on the load's core.
func Serve(ctx context.Context, lab *harness.Lab, replies map[string]any) (*Service, error) {
	s := &Service{dir: filepath.Join(lab.Temp, "replies"), Certificate: filepath.Join(lab.Temp, "blog.pem")}
	for path, reply := range replies {
		body, err := json.Marshal(reply)
		if err != nil {
			return nil, err
		}
		if err := s.Put(path+".json", body); err != nil {
			return nil, err
		}
	}
	// nginx looks for the certificate beside its settings.
	settings := filepath.Join(lab.Temp, "nginx.conf")
	err := errors.Join(os.Symlink(lab.Path("bench/blog/nginx.conf"), settings), writeCertificate(s.Certificate))
	if err != nil {
		return nil, err
	}
	s.nginx, err = lab.Start(ctx, harness.Program{
		Name:  "nginx",
		Args:  []string{"nginx", "-e", "stderr", "-p", lab.Temp, "-c", settings},
		Cores: harness.LoadCore,
		Port:  4000,
	})
	return s, err
}

// Put adds a reply as it is. The file's name is its path, with .json or .ndjson added.
func (s *Service) Put(file string, body []byte) error {
	file = filepath.Join(s.dir, file)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, body, 0o644)
}

// Calls returns the number of calls that the service has had.
func (s *Service) Calls() (int64, error) {
	status, err := harness.Get(context.Background(), "http://"+s.nginx.Address+"/status")
	if err != nil {
		return 0, err
	}
	s.checks++ // nginx counts these too
	_, counts, _ := strings.Cut(string(status), "requests")
	var accepted, handled, requests int64
	_, err = fmt.Sscan(counts, &accepted, &handled, &requests)
	return requests - s.checks, err
}
