package typed_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/resolvers/typed"
)

func TestParentFromREST(t *testing.T) {
	s := start(t, nil)
	s.reply("/books/7", `{"id": 7, "title": "Reefs", "subtitle": "notes", "in_print": true, "cost": 5, "author_id": "a7", "edition": 9, "format": "AUDIO"}`)
	const query = `{remoteBook(id: 7) {subtitle blurb edition excerpt loans cost author {id}}}`
	const data = `{"remoteBook":{"subtitle":"NOTES TO REEFS","blurb":"Read Reefs","edition":9,"excerpt":"Reefs Reefs","loans":70,"cost":%s,"author":{"id":"a7"}}}`
	answers(t, s.ask(query, "Role", "ADMIN"), fmt.Sprintf(data, "5"), "")
	answers(t, s.ask(query), fmt.Sprintf(data, "null"), "remoteBook.cost FORBIDDEN")

	s.reply("/books/8", `{"id": 8, "title": "Bad", "tags": "hunter2", "edition": 1}`)
	answers(t, s.ask(`{remoteBook(id: 8) {title edition loans}}`), `{"remoteBook":{"title":"Bad","edition":1,"loans":null}}`, "remoteBook.loans BAD_UPSTREAM_DATA")
}

// A model that a resolver fetched and returned reads just as the reply itself would have.
func TestModelsKeepTheirReply(t *testing.T) {
	s := start(t, nil)
	s.reply("/offers", `[{"offer_id": 12345678901234567890, "display_name": "Lamp", "euros": 1200, "seller_id": 4, "item": {"__typename": "Film", "id": 1, "title": "Fog"}}]`)
	s.reply("/sellers/4", `"Tinworks"`)
	for _, field := range []string{"remoteItems", "fetched"} {
		answers(t, s.ask(`{offers: `+field+` {offerId label euros seller summary item {title}}}`),
			`{"offers":[{"offerId":"12345678901234567890","label":"Lamp","euros":12,"seller":"Tinworks",`+
				`"summary":"12345678901234567890: Lamp for 12, a *model.Film","item":{"title":"Fog"}}]}`, "")
	}
}

func TestRESTBeneathGo(t *testing.T) {
	s := start(t, nil)
	s.reply("/bios/a1?country=NO", `{"text": "Sailed."}`)
	answers(t, s.ask(`{book(id: 1) {author {bio initial secret}}}`), `{"book":{"author":{"bio":"Sailed.","initial":"A","secret":"secret of a1true false"}}}`, "")
}

func TestCallsGoThroughTheServicesPolicies(t *testing.T) {
	s := start(t, func(ctx context.Context, id string) (string, error) {
		reply, err := typed.Get[struct{ Name string }](ctx, "store", "/things/{$args.id}?tag?={$args.tags}", typed.Args{"id": id})
		if typed.CodeOf(err) == typed.NotFound {
			return "none", nil
		}
		return reply.Name, err
	})
	s.reply("/things/a%2F%7Bb%7D", `{"name": "found"}`)
	s.reply("/things/gone", "404")
	answers(t, s.ask(`{run(arg: "a/{b}")}`, "X-Tenant", "t1"), `{"run":"found"}`, "")
	equal(t, s.received(), "GET /things/a%2F%7Bb%7D t1")
	answers(t, s.ask(`{run(arg: "gone")}`), `{"run":"none"}`, "")
	answers(t, s.ask(`{run(arg: "..")}`), `{"run":null}`, "run BAD_USER_INPUT")

	s.reply("/things/a%2F%7Bb%7D", "500")
	for tries := 0; s.ask(`{run(arg: "a/{b}")}`, "X-Tenant", "t1").Degraded() != "run CIRCUIT_OPEN FALLBACK"; tries++ {
		if tries == 100 {
			t.Fatal("the service's breaker never opened")
		}
	}
	s.received()
	answers(t, s.ask(`{run(arg: "a/{b}")}`, "X-Tenant", "t1"), `{"run":"fallback"}`, "run CIRCUIT_OPEN FALLBACK")
	equal(t, s.received(), "")
}

func TestWritesAreSentOnceAndOnlyByMutations(t *testing.T) {
	s := start(t, func(ctx context.Context, path string) (string, error) {
		return typed.Call[string](ctx, typed.Request{
			Service: "store", Method: http.MethodPost, URL: "/{$args.path}", Args: typed.Args{"path": path},
			Body: map[string]int{"n": 1}, Header: http.Header{"If-Match": {"v1"}},
		})
	})
	s.reply("/orders", `"placed"`)
	answers(t, s.ask(`mutation {write(arg: "orders")}`), `{"write":"placed"}`, "")
	answers(t, s.ask(`mutation {write(arg: "broken")}`), `{"write":null}`, "write OUTCOME_UNKNOWN")
	answers(t, s.ask(`{run(arg: "orders")}`), `{"run":null}`, "run INTERNAL")
	equal(t, s.received(), `POST /orders {"n":1} v1; POST /broken {"n":1} v1`)
}

func TestMistakenCallsSayWhyInTheLog(t *testing.T) {
	s := start(t, func(ctx context.Context, service string) (string, error) {
		return typed.Get[string](ctx, service, "/{$args.id}", typed.Args{"ID": 1})
	})
	answers(t, s.ask(`{run(arg: "stoor")}`), `{"run":null}`, "run INTERNAL")
	answers(t, s.ask(`{cached(arg: "store")}`), `{"cached":null}`, "cached INTERNAL")
	for _, cause := range []string{"there is no service", "needs $args.id"} {
		equal(t, strings.Contains(s.Log(), cause), true)
	}
	_, err := typed.Get[string](t.Context(), "store", "/", nil)
	equal(t, typed.CodeOf(err), "INTERNAL")
}

func TestCaller(t *testing.T) {
	s := start(t, func(ctx context.Context, _ string) (string, error) {
		typed.ReturnHeader(ctx, "Set-Cookie", "seen=1")
		return fmt.Sprintf("%s %v %s", typed.Subject(ctx), typed.Claims(ctx)["plan"], typed.Header(ctx).Get("X-Tenant")), nil
	})
	claims := jwt.MapClaims{"sub": "u1", "plan": "gold", "iss": "test", "aud": "test", "exp": time.Now().Add(time.Hour).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	r := s.ask(`mutation {write}`, "Authorization", "Bearer "+token, "X-Tenant", "t1")
	answers(t, r, `{"write":"u1 gold t1"}`, "")
	equal(t, r.Header.Get("Set-Cookie"), "seen=1")
}

var keyed = []string{"Idempotency-Key", "0123456789abcdefghijklmnop"}

func TestKeyedWriteIsReplayedThroughAnotherSelection(t *testing.T) {
	calls := 0
	s := start(t, func(context.Context, string) (string, error) { calls++; return "b1", nil })
	answers(t, s.ask(`mutation {lend {due}}`, keyed...), `{"lend":{"due":"1970-01-01T00:00:00Z"}}`, "")
	const query = `mutation {lend {borrower item {__typename id ... on Book {subtitle format price shelf blurb excerpt awards cover {colour} author {id}}}}}`
	replayed := s.ask(query, keyed...)
	equal(t, calls, 1)
	answers(t, replayed, s.ask(query).Data(), "")
}

func TestReplayNeverGuessesWhatWasNotStored(t *testing.T) {
	s := start(t, func(context.Context, string) (string, error) { return "b1", nil })
	const query = `mutation {lend(hidden: true) {borrower item {title}}}`
	answers(t, s.ask(query, keyed...), `{"lend":{"borrower":"b1 at the harbour","item":{"title":"Tides"}}}`, "")
	answers(t, s.ask(query, keyed...), `{"lend":{"borrower":null,"item":{"title":"Tides"}}}`, "lend.borrower BAD_UPSTREAM_DATA")
}

func TestOnlyARefusalFreesTheKey(t *testing.T) {
	calls := map[string]int{}
	s := start(t, func(ctx context.Context, how string) (string, error) {
		switch calls[how]++; how {
		case "refused":
			return "", typed.Errorf(typed.Conflict, "Taken.")
		case "halfway":
			_, _ = typed.Call[json.RawMessage](ctx, typed.Request{Service: "store", Method: "PUT", URL: "/first"})
			return typed.Get[string](ctx, "store", "/second", nil)
		case "custom":
			return "", typed.Errorf("DECLINED", "Declined.")
		}
		return "", errors.New("hunter2")
	})
	s.reply("/first", "{}")
	s.reply("/second", "404")
	for how, code := range map[string]string{"refused": "CONFLICT", "halfway": "OUTCOME_UNKNOWN", "custom": "OUTCOME_UNKNOWN", "plain": "OUTCOME_UNKNOWN"} {
		for range 2 {
			answers(t, s.ask(`mutation {write(arg: "`+how+`")}`, keyed[0], keyed[1]+how), `{"write":null}`, "write "+code)
		}
	}
	equal(t, fmt.Sprint(calls), "map[custom:1 halfway:1 plain:1 refused:2]")
	answers(t, s.ask(`mutation {write(arg: "custom")}`), `{"write":null}`, "write DECLINED")
}

func TestQueuedWriteHasGqlgensContexts(t *testing.T) {
	s := start(t, func(ctx context.Context, _ string) (string, error) {
		return graphql.GetFieldContext(ctx).Field.Name + " " + string(graphql.GetOperationContext(ctx).Operation.Operation), nil
	})
	answers(t, s.ask(`mutation {queueLoan {status result {borrower}}}`, keyed...), `{"queueLoan":{"status":"DONE","result":{"borrower":"queueLoan mutation"}}}`, "")
}

func TestAQueuedWriteThatFailsHalfwayKeepsItsKey(t *testing.T) {
	calls := 0
	s := start(t, func(context.Context, string) (string, error) {
		calls++
		return "", typed.Errorf("NO_RECEIPT", "The receipt could not be sent.")
	})
	for range 2 {
		answers(t, s.ask(`mutation {queueLoan {status}}`, keyed...), `{"queueLoan":{"status":"UNKNOWN"}}`, "")
	}
	equal(t, calls, 1)
}

func TestAnErrorAfterAServiceWasWrittenToIsNoRefusal(t *testing.T) {
	s := start(t, func(ctx context.Context, _ string) (string, error) {
		_, _ = typed.Call[json.RawMessage](ctx, typed.Request{Service: "store", Method: "PUT", URL: "/first"})
		return "", typed.Errorf("NO_RECEIPT", "The receipt could not be sent.")
	})
	s.reply("/first", "{}")
	answers(t, s.ask(`mutation {write}`), `{"write":null}`, "write OUTCOME_UNKNOWN")
}

func TestACodeOfTheResolversOwnPromisesNothing(t *testing.T) {
	s := start(t, func(_ context.Context, code string) (string, error) { return "", typed.Errorf(typed.Code(code), "No.") })
	for code, outcome := range map[string]string{"DECLINED": "UNKNOWN", "CONFLICT": "FAILED"} {
		r := s.ask(`mutation {write(arg: "` + code + `")}`)
		answers(t, r, `{"write":null}`, "write "+code)
		equal(t, r.JSON.Get("errors").Index(0).Get("extensions").Get("outcome").Text(), outcome)
	}
}

func TestARetryReplaysThoughACookieHasChanged(t *testing.T) {
	calls := 0
	s := start(t, func(context.Context, string) (string, error) { calls++; return "made", nil })
	ask := func(cookie string) gatewaytest.Response {
		return s.ask(`mutation {write}`, keyed[0], keyed[1], "Cookie", cookie)
	}
	answers(t, ask("session=a; visits=1"), `{"write":"made"}`, "")
	answers(t, ask("session=a; visits=2"), `{"write":"made"}`, "")
	answers(t, ask("session=b; visits=1"), `{"write":null}`, "write IDEMPOTENCY_KEY_REUSED")
	equal(t, calls, 1)
}
