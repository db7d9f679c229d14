package upstream

import (
	"strings"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// minSecretLength keeps settings that are no secret, such as an API's version, from being hidden.
const minSecretLength = 12

// ApplyErrorExpr is [resolvers.Error.ApplyErrorExpr] for the service's reply. It hides
// the gateway's own credentials in what the client will see, since services echo them.
func (s *Service) ApplyErrorExpr(failure *resolvers.Error, errorExpr *expr.Expr, reply value.Value, env expr.Env) {
	if errorExpr == nil {
		return
	}
	failure.ApplyErrorExpr(errorExpr, reply, env)
	var pairs []string
	for _, credential := range s.ownCredentials() {
		// A scheme, such as Bearer, comes first.
		if secret := credential[strings.LastIndexByte(credential, ' ')+1:]; len(secret) >= minSecretLength {
			pairs = append(pairs, secret, "***")
		}
	}
	if pairs != nil {
		hide := strings.NewReplacer(pairs...)
		failure.Message, failure.Extensions = hide.Replace(failure.Message), replaceInStrings(failure.Extensions, hide)
	}
}

// ownCredentials returns what the service is sent that comes from the settings, and from no caller.
func (s *Service) ownCredentials() (all []string) {
	for _, h := range s.static {
		all = append(all, h.value.Value())
	}
	if s.tokens != nil {
		all = append(all, s.tokens.Recent()...)
	}
	for _, u := range s.urls {
		password, _ := u.User.Password()
		all = append(all, basicAuth(u.User), password)
		for _, values := range u.Query() {
			all = append(all, values...)
		}
	}
	return all
}

func replaceInStrings(v value.Value, replacer *strings.Replacer) value.Value {
	switch v.Kind() {
	case value.String:
		return value.NewString(replacer.Replace(v.Text()))
	case value.List:
		var items []value.Value
		for _, item := range v.Items() {
			items = append(items, replaceInStrings(item, replacer))
		}
		return value.NewList(items)
	case value.Object:
		var members []value.Pair
		for name, member := range v.Members() {
			members = append(members, value.Pair{Name: name, Value: replaceInStrings(member, replacer)})
		}
		return value.NewObject(members...)
	default:
		return v
	}
}
