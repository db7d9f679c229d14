package upstream

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
)

func TestPrivateCAAndClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(says("ok"))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.TLS.NextProtos, server.EnableHTTP2 = []string{"h2", "http/1.1"}, true
	server.StartTLS()
	defer server.Close()
	// The server's own certificate serves as the client's too. The files are saved as Notepad would.
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		text := "\uFEFF" + strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), "\n", "\r\n")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert, key := save("CERTIFICATE", server.Certificate().Raw), save("PRIVATE KEY", der)
	for files, want := range map[config.ClientTLS]string{
		{CA: cert, Cert: cert, Key: key}: "ok", {CA: cert}: "UNAVAILABLE", {Cert: cert, Key: key}: "UNAVAILABLE",
	} {
		for _, http2 := range []bool{false, true} {
			s := load(t, New(Options{}), &config.Service{URL: []string{server.URL}, TLS: &files, HTTP2: http2}).Get("s")
			if got := get(t, s); got != want {
				t.Errorf("%+v: got %s", files, got)
			}
			for range 20 {
				if _, err := do(t, s, write); (err == nil) != (want == "ok") || err != nil && err.Delivery != resolvers.Unsent {
					t.Errorf("%+v: a write got %v", files, err)
				}
			}
		}
	}
	if _, _, err := loadTLS(&config.ClientTLS{CA: key}); err == nil || !strings.Contains(err.Error(), "no PEM certificate") {
		t.Errorf("got %v", err)
	}
}
