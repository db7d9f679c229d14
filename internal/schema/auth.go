package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

func (l *loader) checkAuthSettings(on uses) {
	u := cmp.Or(on["auth"], on["authenticated"], on["requiresScopes"])
	if u == nil {
		return
	}
	if l.cfg.Auth == nil {
		u.fail("", "Add `auth: {jwks, issuer, audience}` to the settings.", "cannot be met, because the settings verify no callers")
	}
	if u.Name != "auth" {
		return
	}
	for _, scope := range u.texts("scopes") {
		if scope == "" || strings.Contains(scope, " ") {
			u.fail("scopes", `List the scopes one by one, as in ["orders:read", "orders:write"].`, "holds %q, which is not a scope", scope)
		}
	}
}

// typeAuth joins the @auth of a type, its interfaces and its unions.
func (l *loader) typeAuth(def *ast.Definition) *Auth {
	auth := authOf(l.onType[def])
	for _, abstract := range l.index.GetImplements(def) {
		auth = auth.join(authOf(l.onType[abstract]))
	}
	return auth
}

func (l *loader) fieldAuth(f *Field) *Auth {
	auth := authOf(l.onField[f.Def]).join(l.typeAuth(l.typeOf(f.Def.Type)))
	for _, abstract := range l.index.GetImplements(f.Parent.Def) {
		auth = auth.join(authOf(l.onField[abstract.Fields.ForName(f.Def.Name)]))
	}
	if f.Root != "" {
		auth = auth.join(f.Parent.Auth)
	}
	return auth
}

func authOf(on uses) (auth *Auth) {
	if u := on["auth"]; u != nil {
		auth = &Auth{Scopes: u.texts("scopes")}
	}
	if on["authenticated"] != nil {
		auth = auth.join(&Auth{})
	}
	for u := on["requiresScopes"]; u != nil; u = u.earlier {
		var sets [][]string
		for _, set := range u.args["scopes"].Items() {
			var scopes []string
			for _, scope := range set.Items() {
				scopes = append(scopes, scope.Text())
			}
			sets = append(sets, scopes)
		}
		auth = auth.join(&Auth{AnyOf: [][][]string{sets}})
	}
	return auth
}

// join returns what it takes to meet both. Either may be nil.
func (a *Auth) join(b *Auth) *Auth {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	scopes := slices.Concat(a.Scopes, b.Scopes)
	slices.Sort(scopes)
	return &Auth{Scopes: slices.Compact(scopes), AnyOf: slices.Concat(a.AnyOf, b.AnyOf)}
}
