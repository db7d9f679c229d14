package guard_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
)

func TestAWriteExpiresItsOwnCallersAnswersAndThoseOfItsTags(t *testing.T) {
	s := newRepos(t)
	g := s.start(reposSchema)
	readAll := func(user string) (versions string) {
		for _, field := range []string{"repo", "tagged", "batched", "open"} {
			versions += g.read(user, field, "1")
		}
		return versions
	}
	same(t, readAll("ann")+readAll("bob")+readAll(""), "000000000000")
	g.push("ann", "1")
	same(t, readAll("ann"), "1111")
	same(t, readAll("bob")+" "+readAll(""), "0111 0111")

	s.takeReads()
	g.Query(`mutation {push(id: 2)}`, "Authorization", "ann", "Accept-Language", "fr") // which names nobody
	readAll("bob")
	s.expectReads(0)
	readAll("ann")
	s.expectReads(1)
}

func TestOnlyAWriteThatMayHaveHappenedInvalidates(t *testing.T) {
	s := newRepos(t)
	g := s.start(reposSchema)
	for status, reads := range map[int]int{http.StatusForbidden: 0, http.StatusConflict: 0, http.StatusInternalServerError: 1} {
		for _, headers := range [][]string{nil, {"Idempotency-Key", fmt.Sprint("0123456789abcdefghijkl", status)}} {
			g.read("bob", "tagged", "1")
			s.change(func() { s.status = status })
			g.Query(`mutation {push(id: 1)}`, headers...)
			s.change(func() { s.status, s.reads = 0, 0 })
			g.read("bob", "tagged", "1")
			s.expectReads(reads)
		}
	}
}

func TestAReadAfterAWriteSharesNothingWithOneFromBefore(t *testing.T) {
	for _, field := range []string{"repo", "live", "tagged", "batched"} {
		t.Run(field, func(t *testing.T) {
			s := newRepos(t)
			g := s.start(reposSchema)
			for range 2 { // Identical queries share an execution once their plan is kept.
				g.read("bob", field, "1")
			}
			arrived, release := s.holdNextRead()
			var before sync.WaitGroup
			before.Go(func() { same(t, g.read("ann", field, "1"), "0") })
			<-arrived
			g.push("ann", "1")
			same(t, g.read("ann", field, "1"), "1")
			release()
			before.Wait()
			same(t, g.read("ann", field, "1"), "1")
		})
	}
}

func TestAReadFromBeforeAWriteBringsNothingBack(t *testing.T) {
	s := newRepos(t)
	g := s.start(reposSchema)
	for id, c := range map[string]struct {
		meanwhile func()
		inOutage  string
	}{
		"a": {func() { g.push("ann", "a") }, "0 r UPSTREAM_ERROR STALE"},
		"b": {func() { g.purge("tag=repo:b") }, "null r UPSTREAM_ERROR"},
		"c": {func() {
			g.push("ann", "c")
			s.change(func() { s.status = http.StatusNotFound })
			same(t, g.read("ann", "tagged", "c"), "null r NOT_FOUND")
		}, "null r UPSTREAM_ERROR"},
	} {
		s.change(func() { s.status = 0 })
		arrived, release := s.holdNextRead()
		var before sync.WaitGroup
		before.Go(func() { g.read("ann", "tagged", id) })
		<-arrived
		c.meanwhile()
		release()
		before.Wait()
		s.change(func() { s.status = http.StatusBadGateway })
		same(t, g.read("ann", "tagged", id), c.inOutage)
	}
}

func TestAnETagFromBeforeAWriteIsNotSent(t *testing.T) {
	s := newRepos(t)
	g := s.start(reposSchema)
	s.change(func() {
		s.after = func(w http.ResponseWriter, r *http.Request) {
			if w.Header().Set("ETag", `"this second"`); r.Header.Get("If-None-Match") != "" {
				w.WriteHeader(http.StatusNotModified)
			}
		}
	})
	same(t, g.read("ann", "live", "1"), "0")
	s.change(func() { s.versions["1"] = 7 })
	same(t, g.read("ann", "live", "1"), "0")
	g.push("ann", "1")
	same(t, g.read("ann", "live", "1"), "8")
}

func TestAPurgeLeavesNothingToStandIn(t *testing.T) {
	const gone, stale = "null r UPSTREAM_ERROR;", "0 r UPSTREAM_ERROR STALE;"
	for query, want := range map[string]string{
		"tag=repo:1":                    stale + gone + gone,
		"tag=repo:2":                    stale + "0;0;",
		"field=Query.repo":              gone + "0;0;",
		"service=git":                   gone + gone + "0;",
		"service=open&field=Query.repo": gone + "0;" + gone,
		"all=true":                      gone + gone + gone,
	} {
		s := newRepos(t)
		g := s.start(reposSchema)
		readAll := func() (all string) {
			for _, field := range []string{"repo", "tagged", "open"} {
				all += g.read("ann", field, "1") + ";"
			}
			return all
		}
		readAll()
		g.push("ann", "9")
		s.change(func() { s.status = http.StatusBadGateway })
		same(t, g.purge(query), `200 {"everywhere":false}`)
		same(t, query+" "+readAll(), query+" "+want)
	}
}

func TestAPurgeThatWouldDoNothingIsRefused(t *testing.T) {
	g := newRepos(t).start(reposSchema)
	for query, want := range map[string]string{
		"": "one or more of", "tags=a": "one or more of", "tag=": "one or more of", "all=false": "one or more of", "tag=a;b": "one or more of",
		"field=Query.repos": `Query.repo\"?`, "field=Mutation.push": "not a field with @cache", "service=gti": "git",
	} {
		got := g.purge(query)
		contains(t, got, `400 {"error":"Nothing was purged: `)
		contains(t, got, want)
	}
}

func TestTagsThatCannotBeWorkedOutAreNotSilent(t *testing.T) {
	s := newRepos(t)
	g := s.start(`type Repo { version: Int! }
		type Query { bad(id: ID!): Repo! @http(service: "git", get: "/repos?id={$args.id}", select: ".[0]") @cache(ttl: "1h", tags: "$args.id + 1") }
		type Mutation {
		  bad(id: Int!): Int! @http(service: "git", post: "/repos?id=1") @invalidate(tags: "\"repo:\" + $args.id")
		  many(ids: [ID!]!): Int! @http(service: "git", post: "/repos?id=1") @invalidate(tags: "$args.ids")
		}`)
	same(t, g.read("", "bad", "1")+g.read("", "bad", "1"), "00")
	s.expectReads(2)
	contains(t, g.Log(), "its tags cannot be worked out")
	contains(t, g.Query(`mutation {bad(id: 1)}`).Body, `"code":"BAD_USER_INPUT","outcome":"FAILED"`)
	contains(t, g.Query(`mutation {many(ids: [`+strings.Repeat("1 ", 1001)+`])}`).Body, `"code":"LIMIT_EXCEEDED","outcome":"FAILED"`)
	same(t, g.Query(`mutation {many(ids: [`+strings.Repeat("1 ", 1000)+`])}`).Data(), `{"many":1}`)
}

func TestANoStoreReplyIsNotKept(t *testing.T) {
	s := newRepos(t)
	g := s.start(reposSchema)
	g.read("ann", "repo", "1")
	g.push("ann", "1")
	s.setHeader("Cache-Control", "max-age=0, No-Store")
	for _, field := range []string{"repo", "batched"} {
		s.takeReads()
		same(t, g.read("ann", field, "1")+g.read("ann", field, "1"), "11")
		s.expectReads(2)
	}
	s.change(func() { s.status = http.StatusBadGateway })
	same(t, g.read("ann", "repo", "1"), "null r UPSTREAM_ERROR")
	contains(t, g.Log(), "no-store")
}

func TestAPrivateReplyIsKeptOnlyForACallerWithCredentials(t *testing.T) {
	s := newRepos(t)
	g := s.start(reposSchema)
	s.setHeader("Cache-Control", `private, max-age=60`)
	for _, c := range []struct {
		user, field string
		reads       int
	}{{"ann", "repo", 1}, {"ann", "batched", 1}, {"", "repo", 2}, {"", "batched", 2}, {"ann", "open", 2}} {
		g.read(c.user, c.field, "1")
		g.read(c.user, c.field, "1")
		s.expectReads(c.reads)
	}
}

func TestAPrivateReplyGoesToNoRequestThatWaitedForIt(t *testing.T) {
	for _, field := range []string{"live", "batched"} {
		s := newRepos(t)
		g := s.start(reposSchema)
		s.change(func() {
			s.countsReads = true
			s.after = func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Cache-Control", "private")
				_ = pause(r.Context(), 20*ms)
			}
		})
		var seen sync.Map
		var clients sync.WaitGroup
		for range 12 {
			clients.Go(func() {
				version := g.read("", field, "1")
				if _, again := seen.LoadOrStore(version, true); again {
					t.Errorf("two callers of %s got the private reply %s", field, version)
				}
			})
		}
		clients.Wait()
	}
}

func TestCountsReachTheMetricsAndTheStatus(t *testing.T) {
	s := newRepos(t)
	g := s.start(reposSchema)
	for range 3 {
		g.read("ann", "repo", "1")
	}
	g.push("ann", "1")
	s.change(func() { s.status = http.StatusBadGateway })
	g.read("ann", "repo", "1")
	contains(t, g.admin(http.MethodGet, "/api/status"), `{"field":"Query.repo","service":"git","hits":2,"misses":2,"staleWhileRevalidate":0,"staleIfError":1}`)
	metrics := g.admin(http.MethodGet, "/metrics")
	contains(t, metrics, `mainstay_cache_answers_total{field="Query.repo",result="HIT",service="git"} 2`)
	contains(t, metrics, `mainstay_calls_total{core="true",field="Query.repo",outcome="SHARED",service="git"} 2`)
}
