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
	_, err := RenewingToken(ctx, s, func(ctx context.Context) (transport.Response, error) {
		response, err := s.Do(ctx, &Request{Method: http.MethodGet, Target: s.Settings.Health, Accept: "*/*", Rooted: true})
		if transport.OK(response.Status) {
			return response, nil
		} else if err == nil {
			err = new(resolvers.Classifier).FromStatus(response.Status, response.Header)
			err.Cause = fmt.Errorf("status %d", response.Status)
		}
		return response, err
	})
	if err != nil {
		return resolvers.Unhealthy(err, resolvers.AsError(err).RetryAfter)
	}
	return nil
}
