package connection_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers/connection"
)

// A client goes on from any row's cursor, with any `first`, at either of two gateways.
func TestEveryRowComesOnce(t *testing.T) {
	shelf := startShelf(t)
	gateways := []*gatewaytest.Gateway{shelf.gateway(t), shelf.gateway(t)}
	random := rand.New(rand.NewPCG(19, 0))
	for _, style := range slices.Sorted(maps.Keys(styles)) {
		for range 20 {
			total := random.IntN(40)
			owner := fmt.Sprintf("%d/%d", total, 1+random.IntN(9))
			for seen, after := 0, ""; ; {
				first := random.IntN(16)
				response := ask(gateways[random.IntN(2)], style, owner, first, after)
				list := response.JSON.Get("data").Get("list")
				edges, info := list.Get("edges"), list.Get("pageInfo")
				count := min(first, total-seen)
				right := response.Errors() == "" && edges.Len() == count && list.Get("nodes").Len() == count &&
					info.Get("hasNextPage").Truthy() == (seen+count < total) && info.Get("hasPreviousPage").Truthy() == (seen > 0) &&
					(style != "total" || list.Get("totalCount").Text() == strconv.Itoa(total))
				for i, edge := range edges.Items() {
					want := fmt.Sprintf(`{"id":%d}`, seen+i)
					right = right && edge.Get("node").String() == want && list.Get("nodes").Index(i).String() == want &&
						(i > 0 || edge.Get("cursor").Text() == info.Get("startCursor").Text()) &&
						(i < count-1 || edge.Get("cursor").Text() == endCursor(response))
				}
				if !right {
					t.Fatalf("%s(owner: %s, first: %d) after %d rows: %s", style, owner, first, seen, response.Body)
				}
				if seen == total {
					break
				}
				if after = endCursor(response); count > 0 && random.IntN(3) == 0 {
					count = 1 + random.IntN(count)
					after = edges.Index(count - 1).Get("cursor").Text()
				}
				seen += count
			}
		}
	}
	if log := gateways[0].Log(); !strings.Contains(log, "Query.opaqueLink") || strings.Contains(log, "Query.echoingLink") {
		t.Errorf("only the links that must be read from the first deserve a warning: %s", log)
	}
}

func TestADeepPageCostsFewCalls(t *testing.T) {
	shelf := startShelf(t)
	gw := shelf.gateway(t)
	for style, want := range map[string]int{"number": 2, "numberAndLink": 1, "offset": 2, "total": 1, "token": 1, "tokenInLink": 1, "link": 1, "echoingLink": 1} {
		after := endCursor(ask(gw, style, "500/7", 350, ""))
		shelf.take()
		if response, calls := ask(gw, style, "500/7", 7, after), shelf.take(); len(calls) != want || !strings.Contains(response.Body, `"nodes":[{"id":350}`) {
			t.Errorf("%s: %v gave %s", style, calls, response.Body)
		}
	}
}

func TestOneCallReadsAtMostAHundredPages(t *testing.T) {
	gw := startShelf(t).gateway(t)
	response := ask(gw, "number", "500/1", 1000, "")
	if list := response.JSON.Get("data").Get("list"); list.Get("nodes").Len() != 100 || !list.Get("pageInfo").Get("hasNextPage").Truthy() {
		t.Errorf("got %s", response.Body)
	}
	if response = ask(gw, "number", "500/1", 1, endCursor(response)); !strings.Contains(response.Body, `"nodes":[{"id":100}]`) {
		t.Errorf("got %s", response.Body)
	}
	if response = ask(gw, "opaqueLink", "500/1", 1, endCursor(ask(gw, "opaqueLink", "500/1", 100, ""))); response.Errors() != "list LIMIT_EXCEEDED" {
		t.Errorf("a cursor out of reach gave %s", response.Body)
	}
}

func TestABadCursorIsRefused(t *testing.T) {
	shelf := startShelf(t)
	gw := shelf.gateway(t)
	good := endCursor(ask(gw, "link", "30/5", 5, ""))
	shelf.take()
	forge := func(style string, paging schema.Paging, content string) string {
		return connection.Forge(fmt.Sprintf(`Query.%s 7 %d owner:"30/5"`, style, paging), content)
	}
	bookmark := func(query string) string { return forge("link", schema.ByLink, `[2,5,0,0,"`+query+`"]`) }
	for _, c := range []struct{ style, owner, after string }{
		{"link", "30/5", "nonsense"},
		{"link", "30/5", good[:len(good)-1]},
		{"link", "30/5", strings.Repeat("A", 1<<20)},
		{"link", "31/5", good},
		{"echoingLink", "30/5", good},
		{"link", "30/5", bookmark("page=2&owner=other")},
		{"link", "30/5", bookmark("page=2&sudo=admin")},
		{"link", "30/5", bookmark("page=2;owner=other")},
		{"link", "30/5", bookmark("/admin?page=2")},
		{"link", "30/5", bookmark("")},
		{"number", "30/5", forge("number", schema.ByCount, `[0,0,0,0,null]`)},
		{"number", "30/5", forge("number", schema.ByCount, `[1,-5,0,0,null]`)},
		{"number", "30/5", forge("number", schema.ByCount, `["1&owner=other",0,0,0,null]`)},
		{"token", "30/5", forge("token", schema.ByToken, `[2,5,0,0,{"owner":"other"}]`)},
	} {
		response := ask(gw, c.style, c.owner, 1, c.after)
		if calls := shelf.take(); response.Errors() != "list BAD_USER_INPUT" || !strings.Contains(response.Body, `Argument \"after\"`) || calls != nil {
			t.Errorf("%s after %.40s: %v gave %s", c.style, c.after, calls, response.Body)
		}
	}
	// What a forged cursor can say stays within its own parameter.
	for want, c := range map[string][2]string{
		"/number?owner=30%2F5&limit=7&page=2%26owner%3Dother":     {"link", bookmark("page=2%26owner%3Dother")},
		"/token?owner=30%2F5&at=..%2F%26owner%3Dother%23&limit=7": {"token", forge("token", schema.ByToken, `[2,5,0,0,"../&owner=other#"]`)},
	} {
		if ask(gw, c[0], "30/5", 1, c[1]); !slices.Equal(shelf.take(), []string{want}) {
			t.Errorf("%s was not sent", want)
		}
	}
	for _, first := range []int{-1, 1001} {
		if response := ask(gw, "number", "30/5", first, ""); !strings.Contains(response.Body, "between 0 and 1000") {
			t.Errorf("first: %d gave %s", first, response.Body)
		}
	}
}
