package operation

import (
	"encoding/json"
	"net/http"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/store"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/value"
)

// storedInput is what another gateway needs to carry on with a write. It holds no header, and so no credentials.
type storedInput struct {
	Args    value.Value `json:"args"`
	Claims  value.Value `json:"claims"`
	Subject string      `json:"subject,omitempty"`
	Scopes  []string    `json:"scopes,omitempty"`
}

// encodeInput returns the input to store, which is nil unless the write goes on without its request.
func (w *write) encodeInput(in *resolvers.Input) []byte {
	if !w.async.Queue && w.async.Finish != schema.FinishPoll && !w.judgesByInput() {
		return nil
	}
	stored := storedInput{Args: in.Args}
	if _, isGo := w.field.Source.(*schema.Go); isGo || w.uses&expr.Claims != 0 {
		stored.Claims, stored.Subject, stored.Scopes = in.Caller.Claims, in.Caller.Subject, in.Caller.Scopes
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

// prepare returns the call for an input. An @async write outlives its place in a
// response, whose selection is of the handle and not of the result, so it gets no site.
func (w *write) prepare(in resolvers.Input) (*resolvers.Call, *resolvers.Error) {
	if w.field.Async != nil {
		in.Site, in.Places = nil, nil
	}
	call, err := w.callOf(in).With(in)
	if err != nil {
		refusal := *resolvers.AsError(err)
		refusal.Fate = resolvers.Unsent
		return nil, &refusal
	}
	return call, nil
}
