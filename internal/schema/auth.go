package schema

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

func (l *loader) checkAuthSettings(u *use) {
	if u == nil {
		return
	}
	if l.cfg.Auth == nil {
		u.fail("", "Add `auth: {jwks, issuer, audience}` to the settings.", "cannot be met, because the settings verify no callers")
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

func authOf(on uses) *Auth {
	if u := on["auth"]; u != nil {
		return &Auth{Scopes: u.texts("scopes")}
	}
	return nil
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
	return &Auth{Scopes: slices.Compact(scopes)}
}
