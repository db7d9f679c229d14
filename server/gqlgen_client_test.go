package server

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mainstay/mainstay/server/internal/ratelimit"
)

func TestClientsAreToldApartUnderGqlgensHandler(t *testing.T) {
	proxies, err := ratelimit.ParseProxies([]string{"192.0.2.1"})
	if err != nil {
		t.Fatal(err)
	}
	h, got := &handler{proxies: proxies}, &client{}
	gqlgen := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got = h.gqlgenClient(r.Context(), r.Header) })
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil)
	r.RemoteAddr, r.Header["X-Forwarded-For"] = "192.0.2.1:1234", []string{"198.51.100.7"}

	if WithClientAddress(gqlgen).ServeHTTP(nil, r); got.Address != "198.51.100.7" || got.Connection != r.RemoteAddr {
		t.Errorf("got the address %q and the connection %q", got.Address, got.Connection)
	}
	if gqlgen(nil, r); got.Address != "" || got.Connection == "" {
		t.Errorf("unwrapped, got the address %q and the connection %q", got.Address, got.Connection)
	}
}
