package grpc

import (
	"context"
	"fmt"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/proto"

	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// CheckHealth implements [resolvers.HealthChecker]. It speaks gRPC's own health
// protocol when `health` names that method, and plain HTTP for any other path.
func (r *Resolver) CheckHealth(ctx context.Context) *resolvers.Error {
	if r.service.Settings.Health != healthpb.Health_Check_FullMethodName {
		return r.service.CheckHealth(ctx)
	}
	q := &request{resolver: r}
	var reply healthpb.HealthCheckResponse
	decode := func(received []byte) { _ = proto.Unmarshal(received, &reply) } // a failure leaves the status UNKNOWN
	_, failure := upstream.RenewingToken(ctx, r.service.Service, func(ctx context.Context) (none struct{}, _ error) {
		if failure := q.callUnary(ctx, healthpb.Health_Check_FullMethodName, nil, decode); failure != nil {
			return none, failure
		}
		return none, nil
	})
	switch {
	case failure != nil:
		return resolvers.Unhealthy(failure, 0)
	case reply.GetStatus() != healthpb.HealthCheckResponse_SERVING:
		return resolvers.Unhealthy(fmt.Errorf("status %v", reply.GetStatus()), 0)
	}
	return nil
}
