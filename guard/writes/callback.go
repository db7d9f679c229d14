package writes

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/value"
)

// The paths under which services deliver results: CallbackPath + "ID/SECRET", and WebhookPath + "SERVICE".
const (
	CallbackPath = "/callbacks/"
	WebhookPath  = "/webhooks/"
)

// maxCallbacks is the most callback URLs of one operation that stay valid.
const maxCallbacks = 64

// httpAnswer is what the gateway answers to a callback or a webhook.
type httpAnswer struct {
	status int
	text   string
}

var (
	recorded    = httpAnswer{http.StatusOK, "recorded"}
	repeated    = httpAnswer{http.StatusOK, "already finished"}
	conflicting = httpAnswer{http.StatusConflict, "already finished with another result, which stands"}
	unknownURL  = httpAnswer{http.StatusNotFound, "not found"}
	tryAgain    = httpAnswer{http.StatusServiceUnavailable, "not recorded: send it again"}
)

// ServeHTTP takes callbacks and webhooks. It answers 2xx only once a message is durable, or is of no use.
func (o *Operations) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g, answer := o.current.Load(), unknownURL
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		answer = httpAnswer{http.StatusMethodNotAllowed, "use POST"}
	} else if g != nil {
		r.Body = http.MaxBytesReader(w, r.Body, int64(g.cfg.Limits.Body))
		if address, ok := strings.CutPrefix(r.URL.Path, CallbackPath); ok {
			answer = o.takeCallback(r, address)
		} else if hook := g.webhooks[strings.TrimPrefix(r.URL.Path, WebhookPath)]; hook != nil {
			answer = o.takeWebhook(r, hook)
		}
	}
	if answer == tryAgain {
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, answer.text, answer.status)
}

// assignCallbackURL returns the secret URL at which any gateway takes the result of this attempt at op.
func (a *attempt) assignCallbackURL(op *store.Operation) string {
	if kept, _ := a.key.unseal(op.ID, op.CallbackURL); len(kept) > 0 {
		return string(kept)
	}
	secret := rand.Text()
	address := strings.TrimSuffix(a.guard.cfg.PublicURL, "/") + CallbackPath + op.ID + "/" + secret
	// The service may call back to the URL of any attempt that reached it.
	earlier := op.CallbackHashes[:min(len(op.CallbackHashes), min(op.Attempts, maxCallbacks-1)*sha256.Size)]
	op.CallbackHashes = slices.Concat(earlier, callbackHash(secret))
	if a.deduplicates && (a.async.Queue || op.KeyHash != nil) {
		// Such a service refuses a key that comes again with another body, so a resend needs this URL.
		op.CallbackURL = a.key.seal(op.ID, []byte(address))
	}
	return address
}

func (o *Operations) takeCallback(r *http.Request, address string) httpAnswer {
	id, secret, _ := strings.Cut(address, "/")
	op, err := o.store.Get(r.Context(), id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return tryAgain
	}
	if err != nil || !hasCallback(op, secret) {
		return unknownURL
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return unreadable(err)
	}
	// A service may echo its callback URL, which neither the store nor the client may learn.
	message, err := parseMessage(bytes.ReplaceAll(body, []byte(secret), []byte("redacted")), r.Header)
	if err != nil {
		return unreadable(err)
	}
	return o.deliver(r.Context(), op, message)
}

// hasCallback compares hashes, so its timing tells nothing about the secret.
func hasCallback(op *store.Operation, secret string) bool {
	given := callbackHash(secret)
	for known := range slices.Chunk(op.CallbackHashes, sha256.Size) {
		if bytes.Equal(known, given) {
			return true
		}
	}
	return false
}

// parseMessage reads JSON, whatever its declared type, or else a form. An empty body is null.
func parseMessage(body []byte, header http.Header) (value.Value, error) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if len(body) == 0 {
		return value.Value{}, nil
	}
	message, err := value.Parse(body)
	isForm := strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "application/x-www-form-urlencoded")
	if err == nil || !isForm || body[0] == '{' || body[0] == '[' {
		return message, err
	}
	form, err := url.ParseQuery(string(body))
	fields := make(map[string]string, len(form))
	for name := range form {
		fields[name] = form.Get(name)
	}
	return value.Marshal(fields), err
}

func unreadable(err error) httpAnswer {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return httpAnswer{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over limits.body, %d bytes", tooLarge.Limit)}
	}
	return httpAnswer{http.StatusBadRequest, "the body is neither JSON nor a form"}
}

// deliver applies a service's message to its operation.
func (o *Operations) deliver(ctx context.Context, op *store.Operation, message value.Value) httpAnswer {
	w := o.current.Load().writes[op.Field]
	if w == nil { // a gateway with another schema may know it
		return tryAgain
	}
	change, err := w.evalMessage(op, message, value.Value{})
	if err != nil {
		o.log.Warn("cannot evaluate a service's message", "operation", op.ID, "field", op.Field, "error", err)
		return httpAnswer{http.StatusUnprocessableEntity, "the schema's done or failed expression cannot read this body"}
	}
	changed := false
	op, err = o.change(ctx, op, func(op *store.Operation) bool {
		changed = change(op)
		return changed
	})
	switch {
	case err != nil:
		return tryAgain
	case changed || !op.Status.Final():
		return recorded
	case contradicts(change, op):
		o.log.Warn("a service sent a second, different result; the first stands", "operation", op.ID, "field", op.Field)
		return conflicting
	}
	return repeated
}
