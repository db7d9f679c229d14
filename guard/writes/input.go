package writes

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// storedInput is what another gateway needs to continue a write. It holds no header, and so no credentials.
type storedInput struct {
	Args    value.Value `json:"args"`
	Claims  value.Value `json:"claims"`
	Subject string      `json:"subject,omitempty"`
	Scopes  []string    `json:"scopes,omitempty"`
}

// claimSet names the claims that a write reads. The others stay out of the store: a token may carry credentials.
type claimSet struct {
	names []string
	all   bool
}

func claimsOf(field *schema.Field, async *schema.Async) (c claimSet) {
	readers := append(slices.Concat(field.Expressions().Request, field.Expressions().Reply()), field.Lock, async.Done, async.Failed)
	c.all = field.Capabilities().ReadsAnything
	for _, e := range readers {
		names, whole := e.Members(expr.Claims)
		c.names, c.all = append(c.names, names...), c.all || whole
	}
	return c
}

func (c claimSet) pick(given value.Value) value.Value {
	return value.NewObject(slices.DeleteFunc(membersOf(given), func(claim value.Pair) bool {
		return !c.all && !slices.Contains(c.names, claim.Name)
	})...)
}

// encodeInput returns the input to store, which is nil unless the write goes on without its request.
func (w *write) encodeInput(in *resolvers.Input) []byte {
	if !w.async.Queue && w.async.Finish != schema.FinishPoll && !w.messagesNeedInput() {
		return nil
	}
	stored := storedInput{Args: in.Args}
	if in.Caller.Verified() {
		stored.Claims = w.claimsRead.pick(in.Caller.Claims)
	}
	switch can := w.field.Capabilities(); {
	case can.ReadsAnything:
		stored.Subject, stored.Scopes = in.Caller.Subject, in.Caller.Scopes
	case can.SendsSelection: // it asks only for the fields whose @auth the caller passes
		stored.Scopes = in.Caller.Scopes
	}
	encoded, _ := json.Marshal(stored) // values and strings always marshal
	return encoded
}

// inputOf rebuilds the input of a stored operation.
func inputOf(op *store.Operation) resolvers.Input {
	stored := decode(op.Input)
	caller := &resolvers.Caller{Header: http.Header{}, Claims: stored.Get("claims"), RequestID: op.RequestID}
	if subject := stored.Get("subject"); subject.Exists() {
		caller.Subject = subject.Text()
	}
	for _, scope := range stored.Get("scopes").Items() {
		caller.Scopes = append(caller.Scopes, scope.Text())
	}
	return resolvers.Input{Caller: caller, Args: stored.Get("args"), Parents: []value.Value{{}}, Core: true}
}

// callOf returns a call that has no request yet.
func (w *write) callOf(in resolvers.Input) *resolvers.Call {
	return &resolvers.Call{
		Field: w.field, Resolver: w.resolver, Input: in, Core: true, Fresh: true, Timeout: w.field.TimeoutFor(true),
	}
}

// prepare returns the call for an input. An @async write gets no Info: it outlives its
// request, and the client's selection is of the operation and not of the result.
func (w *write) prepare(in resolvers.Input) (*resolvers.Call, *resolvers.Error) {
	if w.field.Async != nil {
		in.Info, in.ParentIndexes = nil, nil
	}
	call, err := w.callOf(in).With(in)
	if err != nil {
		refusal := *resolvers.AsError(err)
		refusal.Delivery = resolvers.Unsent
		return nil, &refusal
	}
	return call, nil
}
