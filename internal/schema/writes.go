package schema

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/problem"
)

// buildWrite reads the directives that say how a mutation is sent.
func (l *loader) buildWrite(f *Field, on uses) {
	if u := on["idempotent"]; u != nil && l.needsWrite(f, u) {
		f.Idempotent = &Idempotent{Key: u.expr(f, "key", callerInputs|expr.Dot).RequireClaims(), Token: u.flag("token")}
		if key := f.Idempotent.Key; key != nil && key.Uses()&callerInputs == 0 {
			u.fail("key", `Derive it from the arguments, as in "$args.orderNumber".`, "is the same for every write, so only the first would be sent")
		}
	}
	if u := on["lock"]; u != nil && l.needsWrite(f, u) {
		f.Lock = u.expr(f, "key", callerInputs|expr.Dot).RequireClaims()
	}
	if u := on["invalidate"]; u != nil && l.needsWrite(f, u) {
		f.Invalidate = u.expr(f, "tags", callerInputs|expr.Dot)
	}
	if u := on["async"]; u != nil && l.needsWrite(f, u) {
		f.Async = l.buildAsync(f, u)
	}
}

func (l *loader) needsWrite(f *Field, u *use) bool {
	if !f.IsWrite() || f.Capabilities().UsesStore {
		u.fail("", "Put it on the Mutation field that makes the write.", "is for writes, and %s is not one", f.Coordinate)
		return false
	}
	return l.needsCall(f, u)
}

func (l *loader) buildAsync(f *Field, u *use) *Async {
	a := &Async{
		Wait: u.duration("wait"), Expires: u.delay("expires"),
		Queue: u.flag("queue"), Finish: Finish(u.text("finish")),
		Done: u.expr(f, "done", completionInputs), Failed: u.expr(f, "failed", completionInputs),
	}
	service := l.cfg.Services[f.Service]
	switch a.Finish {
	case FinishResponse:
		if a.Done != nil || a.Failed != nil {
			u.fail("", "Set finish to CALLBACK, WEBHOOK or POLL.", "has no callback or poll for done and failed to judge")
		}
	case FinishCallback:
		if l.hasValidSource(f) && !f.Capabilities().ReadsAnything && f.RequestInputs()&expr.Callback == 0 {
			u.fail("finish", `Send it, as in body: "{notify: $callback}".`, "is CALLBACK, but the request does not tell the service $callback")
		}
	case FinishWebhook:
		if l.hasValidSource(f) && (f.Service == "" || service != nil && service.Webhook == nil) {
			u.fail("finish", "Add `webhook: {verify, match}` to the field's service in the settings.", "is WEBHOOK, but no webhook is set up")
		}
	case FinishPoll:
		if !f.Capabilities().FollowsLinks {
			u.fail("finish", "Use CALLBACK.", "is POLL, which works only with @http")
		}
	}
	if a.Queue {
		l.checkQueued(f, u)
	}
	if (a.Queue || a.Finish != FinishResponse) && f.Expressions().Select.Uses()&expr.Headers != 0 {
		u.fail("", "Pass what `select` needs as an argument.", "cannot be used with $headers in `select`, which are gone when the result comes")
	}
	l.checkOperationType(f, u, a)
	return a
}

// checkQueued refuses what a queued write could not have: it is sent after its client has gone.
func (l *loader) checkQueued(f *Field, u *use) {
	if service := l.cfg.Services[f.Service]; service != nil && len(service.Forward)+len(service.ForwardCookies) > 0 {
		u.fail("queue", "Call it as a second service, with a credential of its own under `headers`.",
			"cannot be used with %s, which is forwarded the client's headers: those are never stored", f.Service)
	}
	if (f.RequestInputs()|f.Lock.Uses())&expr.Headers != 0 {
		u.fail("queue", "Pass what the service needs as an argument.", "cannot be used with $headers, which are never stored")
	}
	if f.Capabilities().ReturnsHeaders {
		u.fail("queue", "Keep one of them.", "cannot be used with returnHeaders: the client may be gone by the reply")
	}
}

// checkOperationType checks the type that picks from an operation's members.
func (l *loader) checkOperationType(f *Field, u *use, a *Async) {
	def := l.typeOf(f.Def.Type)
	if l.isUnknown(def.Name) {
		return
	}
	if def.Kind != ast.Object || f.Def.Type.Elem != nil {
		u.fail("", "Return a type such as `type Job { id: ID!, status: String!, result: … }`.", "gives an operation, but %s is %s", f.Coordinate, f.Def.Type)
		return
	}
	members := []string{"id", "status", "result", "error", "progress"}
	for _, field := range def.Fields {
		on := l.onField[field]
		if wantsGo(on) || l.goCode.bound[def.Name+"."+field.Name] || slices.ContainsFunc(sourceDirectives, func(name string) bool { return on[name] != nil }) {
			continue
		}
		switch i := slices.Index(members, field.Name); {
		case i < 0:
			l.fail(field.Position, problem.Choose(field.Name, slices.Values(members))+" The service's reply is in result.",
				"%s.%s is not a member of an operation", def.Name, field.Name)
		case field.Name == "status":
			l.checkStatuses(l.typeOf(field.Type), a)
		case field.Name != "id" && field.Type.NonNull:
			l.fail(field.Position, "Make it nullable.", "%s.%s is non-null, but an operation does not always have one", def.Name, field.Name)
		}
	}
}

func (l *loader) checkStatuses(enum *ast.Definition, a *Async) {
	var missing []string
	for _, status := range statuses {
		if enum.EnumValues.ForName(string(status)) == nil && (status != Queued || a.Queue) {
			missing = append(missing, string(status))
		}
	}
	if enum.Kind == ast.Enum && len(missing) > 0 {
		l.fail(enum.Position, "Add "+strings.Join(missing, ", ")+".", "%s cannot hold every status of an operation", enum.Name)
	}
}

// linkWrites ties each @result and @token to its mutation, once every field is built.
func (l *loader) linkWrites() {
	issued := map[*Field]bool{}
	allValid := true
	for _, object := range l.objects {
		for _, f := range object.Fields {
			switch source := f.Source.(type) {
			case *Result:
				source.Of = l.linkResult(f, l.onField[f.Def]["result"])
			case *Token:
				source.For = l.linkToken(f, l.onField[f.Def]["token"])
				issued[source.For], allValid = true, allValid && source.For != nil
			}
		}
	}
	for _, f := range l.mutations() {
		if f.Idempotent != nil && f.Idempotent.Token && !issued[f] && allValid {
			l.onField[f.Def]["idempotent"].fail("token", "Add a field such as `"+f.Def.Name+`Token: String! @token(for: "`+f.Def.Name+"\")`.",
				"needs a field that issues the tokens")
		}
	}
}

func (l *loader) linkResult(f *Field, u *use) *Field {
	if f.Root != ast.Query && f.Root != ast.Subscription {
		u.fail("", "Move the field to Query or Subscription.", "cannot fill %s", f.Coordinate)
	}
	if id := f.Def.Arguments.ForName("id"); id == nil || id.Type.Elem != nil {
		u.fail("", "Add the argument `id: ID!`.", "needs the operation's id")
	}
	of := l.mutation(u, "of")
	switch {
	case of == nil:
	case l.onField[of.Def]["async"] == nil:
		u.fail("of", "Add @async to "+of.Coordinate+".", "names a mutation that keeps no operation")
	case of.Async != nil:
		l.checkOperationType(f, u, of.Async)
	}
	return of
}

func (l *loader) linkToken(f *Field, u *use) *Field {
	if f.Root != ast.Query && f.Root != ast.Mutation {
		u.fail("", "Move the field to Mutation or Query.", "cannot fill %s", f.Coordinate)
	}
	def := l.typeOf(f.Def.Type)
	if f.Def.Type.Elem != nil || def.Kind != ast.Scalar || def.OneOf("Int", "Float", "Boolean") {
		u.fail("", "Make the field a String! or an ID!.", "gives text, but %s is %s", f.Coordinate, f.Def.Type)
	}
	target := l.mutation(u, "for")
	if target != nil && !l.onField[target.Def]["idempotent"].flag("token") {
		u.fail("for", "Add @idempotent(token: true) to "+target.Coordinate+".", "names a mutation that takes no token")
	}
	return target
}

func (l *loader) mutations() map[string]*Field {
	if root := l.index.Mutation; root != nil && l.objects[root.Name] != nil {
		return l.objects[root.Name].Fields
	}
	return nil
}

// mutation returns the Mutation field that an argument names, or nil after a mistake.
func (l *loader) mutation(u *use, arg string) *Field {
	name := u.text(arg)
	f := l.mutations()[name]
	if f == nil && u.has(arg) {
		hint := "Name a field of Mutation."
		if l.index.Mutation != nil {
			hint = problem.DidYouMean(name, fieldNames(l.index.Mutation), hint)
		}
		u.fail(arg, hint, "names %q, which is not a mutation", name)
	}
	return f
}

// checkSharedStore refuses settings that look made for several gateways, but leave each with
// a store of its own. Each would then send the same keyed write.
func (l *loader) checkSharedStore() {
	hasRedis := l.cfg.Redis != "" || l.cfg.Sets("redis") && !l.cfg.Knows("redis")
	if hasRedis && !l.cfg.Sets("store") && l.index.Mutation != nil {
		l.problems = append(l.problems, l.cfg.Problem("redis",
			"redis is set but store is not, so gateways on different machines would each send the same keyed write",
			"Add `store: postgres://…`, the same for every gateway. If they all run in this folder on one machine, add `store: sqlite:mainstay.db`."))
	}
}
