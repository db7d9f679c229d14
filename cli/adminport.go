package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/server/admin"
)

const adminTokenVariable = "MAINSTAY_ADMIN_TOKEN" //nolint:gosec // a name, not a token

// adminPort holds the flags that say where a running gateway's admin port is.
type adminPort struct{ file, address string }

func (p *adminPort) addFlags(cmd *cobra.Command) {
	configFlag(cmd, &p.file)
	cmd.Flags().StringVar(&p.address, "admin", "", "the admin port's `URL`, in place of the settings; its token comes from "+adminTokenVariable)
	cmd.MarkFlagsMutuallyExclusive("config", "admin")
}

// client finds the admin port at its address, or else in the settings. Their token goes nowhere else.
func (p *adminPort) client() (admin.Client, error) {
	file, address, token := p.file, p.address, os.Getenv(adminTokenVariable)
	if address != "" {
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		return admin.Client{URL: address, Token: token}, nil
	}
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return admin.Client{}, fmt.Errorf("%s does not exist: name the settings with --config, or the admin port with --admin", file)
	}
	needed := []string{"admin.listen"}
	if token == "" {
		needed = append(needed, "admin.token")
	}
	cfg, err := operatorSettings(file, needed...)
	if err != nil {
		return admin.Client{}, err
	}
	host, port, _ := net.SplitHostPort(cfg.Admin.Listen) // Load has checked it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return admin.Client{URL: "http://" + net.JoinHostPort(host, port), Token: cmp.Or(token, cfg.Admin.Token.Value())}, nil
}
