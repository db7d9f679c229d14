package cli_test

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mainstay/mainstay/internal/golden"
)

const starterCase = "tests/page.txtar"

func TestACaseFailsWithADifferenceUntilItIsUpdated(t *testing.T) {
	inStarter(t)
	mainstay(t, "test").want(t, 0, "1 passed")
	before := strings.ReplaceAll(read(t, starterCase), "\n", "\r\n")
	golden.Write(t, starterCase, before)
	golden.Write(t, "schema.graphqls", strings.ReplaceAll(read(t, "schema.graphqls"), "Storm", "Ship"))
	mainstay(t, "test").want(t, 1, "tests/page.txtar:9:1: the result differs", `-    "name": "Storm lantern",`, `+    "name": "Ship lantern",`, "0 passed, 1 failed")
	mainstay(t, "test", "--update", "tests").want(t, 0, "1 updated")
	if diff := cmp.Diff(strings.ReplaceAll(before, "Storm", "Ship"), read(t, starterCase)); diff != "" {
		t.Errorf("the update changed more than the name:\n%s", diff)
	}
	mainstay(t, "test", starterCase).want(t, 0, "1 passed")
}

func TestUpdateFillsInWhatIsMissing(t *testing.T) {
	inStarter(t)
	const start = `-- services --
reviews GET /reviews?product=1
  500
-- query --
{ product(id: 1) { reviews { stars } } }
`
	golden.Write(t, starterCase, start+"-- calls --\n# It is tried again.\n")
	mainstay(t, "test").want(t, 1, "a result is missing", "the calls differ")
	mainstay(t, "test", "--update").want(t, 0)
	golden.Equal(t, "the case", read(t, starterCase), start+`-- calls --
reviews GET /reviews?product=1 x2
# It is tried again.
-- result --
{"product": {"reviews": []}}
degraded: product.reviews UPSTREAM_ERROR FALLBACK
`)
	mainstay(t, "test").want(t, 0)
}

func TestUpdateLeavesACaseWhoseRepliesDoNotFit(t *testing.T) {
	inStarter(t)
	for text, message := range map[string]string{
		"reviews GET /reviews?product=2\n  200 []":                    "there is no reply for reviews GET /reviews?product=1",
		"reviews GET /reviews?product=1\n  expect X-Key: k\n  200 []": `page.txtar:3:1: reviews GET /reviews?product=1: X-Key is "", not "k"`,
	} {
		text = "-- services --\n" + text + "\n-- query --\n{ product(id: 1) { reviews { stars } } }\n"
		golden.Write(t, starterCase, text)
		mainstay(t, "test", "--update").want(t, 1, message)
		golden.Equal(t, "the case", read(t, starterCase), text)
	}
}

func TestMistakesInACaseHaveALineAndACause(t *testing.T) {
	inStarter(t)
	const query = "\n-- query --\n{ __typename }\n-- result --\n{\"__typename\": \"Query\"}\n"
	for text, message := range map[string]string{
		"only a description":                                       "1:1: the case has no query",
		"-- servises --" + query:                                   `1:1: there is no section named "servises"` + "\n    Did you mean \"services\"?",
		"-- calls --" + query:                                      "1:1: calls does not follow a query",
		query + "-- services --\nreviews down":                     "7:1: no query follows these replies",
		query + "-- variables --\n{\n\"a\": 1,\n}":                 "9:1: this is not valid JSON",
		query + "-- headers --\nX-Key 1":                           `7:1: "X-Key 1" is not a header`,
		query + "-- claims --\n{}":                                 "6:1: the project reads no tokens",
		query + "-- result --\n{}":                                 "6:1: the response ended before this result",
		"-- services --\nreview GET /\n  200" + query:              `2:1: there is no service "review"`,
		"-- services --\nreviews GET /\n200" + query:               "2:1: reviews GET / has no reply",
		"-- services --\nreviews GET x\n  200" + query:             `2:1: "x" is not a path`,
		"-- services --\nreviews GET /\n  dely 1s" + query:         `3:1: "dely" is not an instruction`,
		"-- services --\nreviews GET /\n  delay 1\n  200" + query:  `3:1: "1" is not a duration`,
		"-- services --\nreviews GET /\n  hang\n  200" + query:     "4:1: nothing can follow hang",
		"-- services --\nreviews GRPC a.B/C\n  error GONE" + query: `3:1: "GONE" is not an error's code`,
		"-- settings --\n\ndedline: 1s" + query:                    "3:1: dedline is not a setting",
		"-- schema --\n\ntype A { b: Strng }" + query:              "3:13: ",
	} {
		golden.Write(t, starterCase, text)
		mainstay(t, "test").want(t, 1, starterCase+":"+message)
	}
	mainstay(t, "test", "absent").want(t, 1, "there is no file or folder absent")
	os.Remove(starterCase)
	mainstay(t, "test").want(t, 1, "there is no .txtar file in tests", "beside mainstay.yaml")
}

func TestANewCaseIsToldOnlyWhichRepliesItNeeds(t *testing.T) {
	inStarter(t)
	golden.Write(t, starterCase, "-- query --\n{ product(id: 1) { reviews { stars } } }\n")
	got := mainstay(t, "test", "--update").want(t, 1, "there is no reply for reviews GET /reviews?product=1")
	if strings.Contains(got.stdout, "--update would write") {
		t.Errorf("it promises a result that it will not write:\n%s", got.stdout)
	}
}

func TestACaseAsPeopleTypeIt(t *testing.T) {
	inStarter(t)
	golden.Write(t, starterCase, strings.NewReplacer(
		"The page", "\ufeffThe page", "-- query --", "--Query-- ", "  200", "\t200", "GET", " get ", "degraded: ", "Degraded:  ", "\n", " \r\n",
	).Replace(read(t, starterCase)))
	mainstay(t, "test").want(t, 0, "1 passed")
}

// trap returns the address of a server that fails the test if anything connects to it.
func trap(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if conn, err := listener.Accept(); err == nil {
			t.Error("something real was reached")
			conn.Close()
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		<-done
	})
	return listener.Addr().String()
}

// inShop moves the test into a copy of testdata/shop, all of whose servers are a trap.
func inShop(t *testing.T) {
	t.Helper()
	dir, address := t.TempDir(), trap(t)
	if err := os.CopyFS(dir, os.DirFS("testdata/shop")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	urls := []string{"${DATABASE_URL}", "postgres://" + address + "/shop", "${REDIS_URL}", "redis://" + address}
	for _, name := range []string{"COLLECTOR", "ISSUER", "EUREKA", "PROXY", "ORDERS_URL", "REVIEWS_URL", "STOCK_URL", "PRICES_URL"} {
		urls = append(urls, "${"+name+"}", "http://"+address)
	}
	golden.Write(t, "mainstay.yaml", strings.NewReplacer(urls...).Replace(read(t, "mainstay.yaml")))
}

func TestCasesReachNothingReal(t *testing.T) {
	inShop(t)
	t.Setenv("CATALOG_KEY", "a real secret")
	golden.Write(t, "tenant", "another")
	mainstay(t, "test").want(t, 0, "6 passed")
}
