package expr_test

import (
	"errors"
	"testing"

	"github.com/mainstay/mainstay/internal/expr"
)

func TestRequireClaims(t *testing.T) {
	const missing = "missing"
	full := json(`{"sub": "u1", "org": {"id": 7}, "roles": ["a"], "admin": false}`)
	// Each expression's result for an anonymous caller, and for one whose token has other claims only.
	for source, want := range map[string][2]string{
		`$claims.sub`:                                  {missing, missing},
		`$claims`:                                      {missing, `{"iss":"x"}`},
		`{filter: {owner: [$claims.sub]}}`:             {missing, missing},
		`{org: $claims.org.id}`:                        {missing, missing},
		`{org: $claims["org"].id?}`:                    {missing, missing},
		`{claim: $claims[$args.claim]}`:                {missing, missing},
		`"user:" + $claims.sub`:                        {missing, missing},
		`"user:\($claims.sub)"`:                        {missing, missing},
		`{($claims.sub): 1}`:                           {missing, missing},
		`$claims.sub | tostring`:                       {missing, missing},
		`($claims.sub | tostring) // "nobody"`:         {missing, missing},
		`$claims | {sub}`:                              {missing, missing},
		`$claims.org | {org: .id}`:                     {missing, missing},
		`$claims as $c | {owner: $c.sub}`:              {missing, missing},
		`$claims as {$sub} | {$sub}`:                   {missing, missing},
		`$claims as {org: {id: $id}} | [$id]`:          {missing, missing},
		`def me: $claims.sub; {owner: me}`:             {missing, missing},
		`[$claims.roles[]?]`:                           {missing, missing},
		`try {owner: $claims.sub} catch {}`:            {missing, missing},
		`{owner: $claims.sub} // {}`:                   {missing, missing},
		`$args.owner // $claims.sub`:                   {missing, missing},
		`{staff: ($claims.sub != "guest")}`:            {missing, missing},
		`{admin: $claims.admin}`:                       {missing, missing},
		`if $claims then $claims.sub else 0 end`:       {`0`, missing},
		`{owner: ($claims.sub // null)}`:               {`{"owner":null}`, `{"owner":null}`},
		`($claims.sub // ($claims.org.id)) // 0`:       {`0`, `0`},
		`$claims.sub // $claims.iss`:                   {missing, `"x"`},
		`$claims.roles // [] | length`:                 {`0`, `0`},
		`$args.claim // $claims.sub`:                   {`"sub"`, `"sub"`},
		`$claims != null`:                              {`false`, `true`},
		`if $args.mine then $claims.sub else 0 end`:    {`0`, `0`},
		`if $claims.sub == "root" then 1 else 0 end`:   {`0`, `0`},
		`$args as $claims | [$claims.owner]`:           {`[null]`, `[null]`},
		`($claims // {}) as $c | {owner: $c.sub} | []`: {`[]`, `[]`},
	} {
		lenient := compile(t, source)
		strict, env := lenient.RequireClaims(), expr.Env{Args: json(`{"claim": "sub"}`)}
		for i, claims := range []string{`null`, `{"iss":"x"}`} {
			env.Claims = json(claims)
			v, err := strict.Eval(json(`null`), env)
			got := v.String()
			if errors.Is(err, expr.ErrMissingClaim) {
				got = missing
			} else if err != nil {
				got = err.Error()
			}
			if got != want[i] {
				t.Errorf("%s with claims %s: got %s, want %s", source, claims, got, want[i])
			}
		}
		env.Claims = full
		got, err := strict.Eval(json(`null`), env)
		if same, _ := lenient.Eval(json(`null`), env); err != nil || got.String() != same.String() {
			t.Errorf("%s with every claim: got %s, %v; want %s", source, got, err, same)
		}
	}
}
