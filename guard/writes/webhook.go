package writes

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// holdFor is how long a webhook waits for the reply that names its write. Most held
// webhooks are about other events at the service, and never match.
const holdFor = 15 * time.Minute

// webhook is one service's webhook.
type webhook struct {
	service   string
	verify    config.WebhookVerify
	match, id *expr.Expr
}

func newWebhook(service *config.Service) *webhook {
	match, id, _ := service.Webhook.Compile() // checked with the settings
	return &webhook{service: service.Name, verify: service.Webhook.Verify, match: match, id: id}
}

// referenceIn returns the hash of the id that a reply gives its write, or nil.
func (h *webhook) referenceIn(reply, args value.Value) []byte {
	if id := idIn(h.id, reply, expr.Env{Args: args}); id != "" {
		return referenceHash(h.service, id)
	}
	return nil
}

// idIn returns the string or number that e finds, or "".
func idIn(e *expr.Expr, body value.Value, env expr.Env) string {
	if id, err := e.Eval(body, env); err == nil && (id.Kind() == value.String || id.Kind() == value.Number) {
		return id.Text()
	}
	return ""
}

func (o *Operations) takeWebhook(r *http.Request, hook *webhook) httpAnswer {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return unreadable(err)
	}
	if !isSigned(hook.verify, r.Header, body) {
		return httpAnswer{http.StatusUnauthorized, "the signature is wrong, missing or too old"}
	}
	message, err := parseMessage(body, r.Header)
	if err != nil {
		return unreadable(err)
	}
	id := idIn(hook.match, message, expr.Env{})
	if id == "" {
		return httpAnswer{http.StatusOK, "not about a write"}
	}
	op, err := o.namedBy(r.Context(), hook, id)
	if errors.Is(err, store.ErrNotFound) {
		return o.hold(r.Context(), referenceHash(hook.service, id), message)
	}
	if err != nil {
		return tryAgain
	}
	answer := o.deliver(r.Context(), op, message)
	if answer == conflicting {
		// Services go on sending events about a finished write, and turn off a webhook that answers with errors.
		answer.status = http.StatusOK
	}
	return answer
}

// namedBy finds the operation that a webhook means: by its own id, which the service
// got as $callback, or by the id that the service gave it.
func (o *Operations) namedBy(ctx context.Context, hook *webhook, id string) (*store.Operation, error) {
	op, err := o.store.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return o.store.ByReference(ctx, referenceHash(hook.service, id))
	}
	if err != nil {
		return nil, err
	}
	w := o.current.Load().writes[op.Field]
	if op.Service != hook.service || w != nil && w.async.Finish != schema.FinishWebhook {
		return nil, store.ErrNotFound
	}
	return op, nil
}

// hold keeps a webhook that may have overtaken the reply to its write. Both this and the
// write's sender save first and look afterwards, so one of them finds the other.
func (o *Operations) hold(ctx context.Context, reference []byte, message value.Value) httpAnswer {
	if err := o.store.HoldWebhook(ctx, reference, message.AppendJSON(nil), holdFor); err != nil {
		return tryAgain
	}
	o.deliverHeld(reference)
	return httpAnswer{http.StatusAccepted, "held"}
}

// deliverHeld delivers the held webhooks whose operations have turned up: those with one
// reference, or all when it is nil. What fails is left for the sweeper.
func (o *Operations) deliverHeld(reference []byte) {
	held, _ := o.store.MatchedWebhooks(o.untilClose, reference, sweepBatch)
	for _, message := range held {
		op, err := o.store.ByReference(o.untilClose, message.ReferenceHash)
		if err != nil || o.deliver(o.untilClose, op, decode(message.Body)) == tryAgain || o.store.DropWebhook(o.untilClose, message.ID) != nil {
			return
		}
	}
}
