package writes

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// tokenLife is shorter than [retention], so a token expires before the operation that
// used it is forgotten. That operation holds it as a key, which is what makes it one-time.
const tokenLife = 2 * time.Hour

// checkToken accepts a live token that was issued to this caller for this field, or
// one that has been used, whose operation then decides.
func (w *write) checkToken(ctx context.Context, k key) error {
	if k.secret == "" {
		return unsent(resolvers.IdempotencyKeyRequired, "This mutation needs a one-time token as its idempotency key.", nil)
	}
	var unreachable error
	for _, caller := range k.caller.texts() {
		var live bool
		if live, unreachable = w.leases.HasToken(ctx, tokenHash(w.field.Def.Name, caller, k.secret)); live {
			return nil
		} else if unreachable != nil {
			break
		}
	}
	switch op, err := k.found(w.store.ByKey(ctx, k.hash)); {
	case err != nil:
		return err
	case op != nil:
		return k.mismatch(op)
	case unreachable != nil:
		return storeDown(unreachable)
	}
	return unsent(resolvers.IdempotencyKeyRequired, "The token is not valid or has expired. Ask for a new one.", nil)
}

// tokenResolver fills a @token field.
type tokenResolver struct{ of *write }

func (*tokenResolver) Traits() resolvers.Traits { return resolvers.Traits{} }

func (r *tokenResolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	if err := in.Caller.Authorize(r.of.field.Auth); err != nil {
		return nil, err
	}
	return &tokenRequest{of: r.of, caller: r.of.callerInputs.identify(in.Caller)}, nil
}

type tokenRequest struct {
	localRequest
	of     *write
	caller identity
}

func (r *tokenRequest) Send(ctx context.Context) (*resolvers.Reply, error) {
	token := rand.Text()
	if err := r.of.leases.PutToken(ctx, tokenHash(r.of.field.Def.Name, r.caller.lenient, token), tokenLife); err != nil {
		return nil, unsent(resolvers.Unavailable, "", err)
	}
	return replyOf(value.NewString(token)), nil
}

// localRequest holds the common methods of requests that the gateway answers itself. They are never shared.
type localRequest struct{}

func (localRequest) Key() string                             { return "" }
func (localRequest) Credentials() string                     { return "" }
func (localRequest) Read(reply *resolvers.Reply) value.Value { return reply.Items[0] }

func replyOf(v value.Value) *resolvers.Reply { return &resolvers.Reply{Items: []value.Value{v}} }
