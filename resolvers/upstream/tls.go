package upstream

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/textfile"
)

// loadTLS reads a service's PEM files. It also returns their text, so that a
// reload can tell that a certificate was renewed.
func loadTLS(files *config.ClientTLS) (_ *tls.Config, pems [3]string, err error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	if files == nil {
		return settings, pems, nil
	}
	for i, file := range []string{files.CA, files.Cert, files.Key} {
		if file == "" {
			continue
		}
		if pems[i], err = textfile.Read(file); err != nil {
			return nil, pems, err
		}
	}
	if files.CA != "" {
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM([]byte(pems[0])) {
			return nil, pems, fmt.Errorf("tls.ca: %s holds no PEM certificate", files.CA)
		}
	}
	if files.Cert != "" {
		pair, err := tls.X509KeyPair([]byte(pems[1]), []byte(pems[2]))
		if err != nil {
			return nil, pems, fmt.Errorf("tls.cert and tls.key: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, pems, nil
}

// withSystemRoots returns the settings for a host that may be inside or outside a service's private network. ca may be "".
func withSystemRoots(service *tls.Config, ca string) *tls.Config {
	if ca == "" {
		return service
	}
	settings := service.Clone()
	settings.ClientSessionCache = nil
	if roots, err := x509.SystemCertPool(); err == nil && roots.AppendCertsFromPEM([]byte(ca)) {
		settings.RootCAs = roots
	}
	return settings
}
