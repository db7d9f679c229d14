package writes

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// tokenLife is shorter than [retention], so a token expires before the operation that
// used it is forgotten. That operation holds it as a key, which is what makes it one-time.
const tokenLife = 2 * time.Hour

func (w *write) tokenHash(token, who string) []byte {
	return hash("token", w.field.Def.Name, who, token)
}

// checkToken accepts a live token that was issued to this caller for this field, or
// one that has been used, whose operation then decides.
func (w *write) checkToken(ctx context.Context, token string, k key) error {
	if token == "" {
		return unsent(resolvers.IdempotencyKeyRequired, "This mutation needs a one-time token as its idempotency key.", nil)
	}
	live, err := w.leases.HasToken(ctx, w.tokenHash(token, k.who))
	if live {
		return nil
	}
	switch op, lookup := w.store.ByKey(ctx, k.hash); {
	case lookup == nil:
		return k.mismatch(op)
	case err != nil || !errors.Is(lookup, store.ErrNotFound):
		return storeDown(errors.Join(err, lookup))
	}
	return unsent(resolvers.IdempotencyKeyRequired, "The token is not valid or has expired. Ask for a new one.", nil)
}

// tokenResolver fills a @token field.
type tokenResolver struct{ of *write }

func (*tokenResolver) Traits() resolvers.Traits { return resolvers.Traits{} }

func (r *tokenResolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	if err := r.of.authorize(in.Caller); err != nil {
		return nil, err
	}
	return &tokenRequest{of: r.of, who: r.of.credentials.identify(in.Caller)}, nil
}

type tokenRequest struct {
	localRequest
	of  *write
	who string
}

func (r *tokenRequest) Send(ctx context.Context) (*resolvers.Reply, error) {
	token := rand.Text()
	if err := r.of.leases.PutToken(ctx, r.of.tokenHash(token, r.who), tokenLife); err != nil {
		return nil, resolvers.Wrap(resolvers.Unavailable, err)
	}
	return replyOf(value.NewString(token)), nil
}

// localRequest holds the common methods of requests that the gateway answers itself. They are never shared.
type localRequest struct{}

func (localRequest) Key() string                             { return "" }
func (localRequest) Credentials() string                     { return "" }
func (localRequest) Read(reply *resolvers.Reply) value.Value { return reply.Items[0] }

func replyOf(v value.Value) *resolvers.Reply { return &resolvers.Reply{Items: []value.Value{v}} }
