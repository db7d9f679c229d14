package upstream

import (
	"context"
	"fmt"
	"net/http"

	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// CheckHealth requests the service's `health` path. See [resolvers.HealthChecker].
func (s *Service) CheckHealth(ctx context.Context) *resolvers.Error {
	if s.Settings.Health == "" {
		return nil
	}
	response, err := s.Do(ctx, &Request{Method: http.MethodGet, Target: s.Settings.Health, Accept: "*/*", Rooted: true})
	if transport.OK(response.Status) {
		return nil
	}
	if err != nil {
		return resolvers.Unhealthy(err, 0)
	}
	wait, _ := resolvers.RetryAfter(response.Header)
	return resolvers.Unhealthy(fmt.Errorf("status %d", response.Status), wait)
}
