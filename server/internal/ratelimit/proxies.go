package ratelimit

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"

	"github.com/realclientip/realclientip-go"
)

// Proxies are the peers that are trusted to name their client in X-Forwarded-For.
type Proxies struct {
	ranges    []net.IPNet
	forwarded realclientip.Strategy
}

// ParseProxies reads addresses and CIDR ranges.
func ParseProxies(list []string) (Proxies, error) {
	ranges, err := realclientip.AddressesAndRangesToIPNets(list...)
	if err != nil {
		return Proxies{}, fmt.Errorf("trustedProxies: %w", err)
	}
	forwarded, err := realclientip.NewRightmostTrustedRangeStrategy("X-Forwarded-For", ranges)
	return Proxies{ranges: ranges, forwarded: forwarded}, err
}

// Sent reports whether the request came straight from a trusted proxy.
func (p Proxies) Sent(r *http.Request) bool {
	return slices.ContainsFunc(p.ranges, func(trusted net.IPNet) bool { return trusted.Contains(peer(r).AsSlice()) })
}

// Client returns the [Subscriber] of the nearest address on the request's way that is not a trusted proxy.
func (p Proxies) Client(r *http.Request) string {
	address := peer(r)
	if p.Sent(r) {
		if client, err := netip.ParseAddr(p.forwarded.ClientIP(r.Header, r.RemoteAddr)); err == nil {
			address = client
		}
	}
	return Subscriber(address)
}

// Subscriber names the holder of an address. For IPv6 that is the /64, since one subscriber has all of it.
func Subscriber(address netip.Addr) string {
	if address = address.Unmap(); address.Is6() {
		network, _ := address.Prefix(64) // it has 128 bits
		return network.String()
	}
	return address.String()
}

func peer(r *http.Request) netip.Addr {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // peers without an address count as one
	return remote.Addr().Unmap()
}
