package guard_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mainstay/mainstay/guard/store/storetest"
)

const sharedValues = "cache: {shared: true}"

var propagation = flag.Duration("propagation", 400*ms, "how soon another gateway must see a write; a quiet machine needs no more than 100ms")

func (g site) hearsRedis() bool {
	return strings.Contains(g.admin(http.MethodGet, "/api/status"), `"redisDown":false`)
}

// share returns the id of a repository whose answer one gateway has fetched, and another has then taken from
// Redis. A busy machine may make either give up on Redis, so it tries until both were in time.
func share(s *repos, from, to site, field string) (id string) {
	s.t.Helper()
	eventually(s.t, "an answer from Redis", func() bool {
		id = strconv.Itoa(rand.Int())
		from.read("ann", field, id)
		time.Sleep(20 * ms)
		s.takeReads()
		return to.read("ann", field, id) == "0" && s.takeReads() == 0
	})
	return id
}

func TestGatewaysShareThroughEveryKindOfRedis(t *testing.T) {
	for kind, start := range map[string]func(*testing.T) string{
		"single":              func(t *testing.T) string { return storetest.Redis(t).URL },
		"sentinel":            func(t *testing.T) string { return storetest.RedisSentinel(t).URL },
		"cluster":             func(t *testing.T) string { return storetest.RedisCluster(t).URL },
		"one node of cluster": func(t *testing.T) string { return storetest.RedisCluster(t).Primary.URL },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s, redis := newRepos(t), fmt.Sprintf("redis: %q", start(t))
			a, b := s.start(reposSchema, redis, sharedValues), s.start(reposSchema, redis, sharedValues)
			for _, field := range []string{"repo", "tagged", "batched", "open"} {
				id := share(s, a, b, field)
				a.push("ann", id)
				same(t, a.read("ann", field, id), "1")
				eventually(t, "the write on the other gateway", func() bool { return b.read("ann", field, id) == "1" })
			}
			id := share(s, a, b, "tagged")
			s.change(func() { s.status = http.StatusBadGateway })
			same(t, a.purge("tag=repo:"+id), `200 {"everywhere":true}`)
			eventually(t, "the purge on the other gateway", func() bool { return b.read("ann", "tagged", id) == "null r UPSTREAM_ERROR" })
			if log := a.Log() + b.Log(); strings.Contains(log, "Redis") {
				t.Error(log)
			}
		})
	}
}

func TestInvalidationsFollowAFailover(t *testing.T) {
	t.Parallel()
	s, group := newRepos(t), storetest.RedisSentinel(t)
	redis := fmt.Sprintf("redis: %q", group.URL)
	a, b := s.start(reposSchema, redis, sharedValues), s.start(reposSchema, redis, sharedValues)
	lost := share(s, a, b, "tagged")
	group.Primary.Stop()
	a.push("ann", lost)
	id := share(s, a, b, "tagged")
	same(t, b.read("ann", "tagged", lost), "1")
	a.push("ann", id)
	eventually(t, "the write on the other gateway", func() bool { return b.read("ann", "tagged", id) == "1" })
}

func TestAGatewayThatStartsInAnOutageHasTheLastGoodAnswers(t *testing.T) {
	t.Parallel()
	s, redis := newRepos(t), "redis: "+storetest.Redis(t).URL
	a, b := s.start(reposSchema, redis, sharedValues), s.start(reposSchema, redis, sharedValues)
	kept, expired, purged, refused := share(s, a, b, "tagged"), share(s, a, b, "tagged"), share(s, a, b, "tagged"), share(s, a, b, "tagged")
	a.push("ann", expired)
	a.push("ann", refused)
	s.change(func() { s.status = http.StatusForbidden })
	a.read("ann", "tagged", refused)
	s.change(func() { s.status = http.StatusBadGateway })
	a.purge("tag=repo:" + purged)

	c := s.start(reposSchema, redis, sharedValues)
	for id, want := range map[string]string{kept: "0", expired: "0 r UPSTREAM_ERROR STALE"} {
		eventually(t, want, func() bool { return c.read("ann", "tagged", id) == want })
	}
	same(t, c.read("ann", "tagged", purged), "null r UPSTREAM_ERROR")
	same(t, c.read("ann", "tagged", refused), "null r UPSTREAM_ERROR")
	same(t, c.read("bob", "tagged", kept), "null r UPSTREAM_ERROR")
}

func TestRedisHoldsNoTextAndIsNotBelieved(t *testing.T) {
	t.Parallel()
	s, server := newRepos(t), storetest.Redis(t)
	client := goredis.NewClient(&goredis.Options{Addr: server.Addr})
	defer client.Close()
	server.AwaitRedis(t, "OK", "CONFIG", "SET", "rdbcompression", "no")
	start := func() site { return s.start(reposSchema, "redis: "+server.URL, sharedValues) }
	a, users := start(), []string{"secret-of-ann", "secret-of-bob"}
	a.push(users[0], "secret-id")
	for _, user := range users {
		a.read(user, "tagged", "secret-id")
	}
	var values []string
	eventually(t, "both answers in Redis", func() bool {
		values = client.Keys(t.Context(), "*:value:*").Val()
		return len(values) == len(users)
	})
	for _, key := range client.Keys(t.Context(), "*").Val() {
		if text := key + client.Dump(t.Context(), key).Val(); strings.Contains(text, "secret") || strings.Contains(text, "version") {
			t.Errorf("Redis holds %q", text)
		}
	}

	// Each user's answer lands under the other's key, and then rubbish does.
	first, second := client.Get(t.Context(), values[0]).Val(), client.Get(t.Context(), values[1]).Val()
	for _, spoil := range []func(){
		func() {
			client.Set(t.Context(), values[0], second, time.Hour)
			client.Set(t.Context(), values[1], first, time.Hour)
		},
		func() {
			client.Set(t.Context(), values[0], "{", time.Hour)
			client.Del(t.Context(), values[1])
			client.LPush(t.Context(), values[1], "x")
		},
	} {
		spoil()
		b := start()
		for _, user := range users {
			same(t, b.Query(`{tagged(id: "secret-id") {seenBy}}`, "Authorization", user).Data(), `{"tagged":{"seenBy":"`+user+`"}}`)
		}
	}
}

func TestAClientCannotFillRedis(t *testing.T) {
	t.Parallel()
	s, server := newRepos(t), storetest.Redis(t)
	client := goredis.NewClient(&goredis.Options{Addr: server.Addr})
	defer client.Close()
	g := s.start(reposSchema, "redis: "+server.URL, sharedValues, "limits: {cache: 64kB}")
	for round := range 10 {
		var reads, writes strings.Builder
		for n := range 50 {
			fmt.Fprintf(&reads, `a%d: tagged(id: "r%[1]d-%d") {id} `, n, round)
			fmt.Fprintf(&writes, `a%d: push(id: "w%[1]d-%d") `, n, round)
		}
		same(t, g.Query("{"+reads.String()+"}").Errors()+g.Query("mutation {"+writes.String()+"}").Errors(), "")
	}
	eventually(t, "Redis to be within the limit", func() bool { return client.DBSize(t.Context()).Val() <= 130 })
}

// valve passes connections on to a server, and can hold up all that flows through them.
type valve struct {
	sync.RWMutex
	url string
}

func newValve(t *testing.T, to string) *valve {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	v := &valve{url: "redis://" + listener.Addr().String()}
	go func() {
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			if out, err := net.Dial("tcp", to); err == nil {
				go v.pass(in, out)
				go v.pass(out, in)
			}
		}
	}()
	return v
}

func (v *valve) pass(from io.Reader, to io.WriteCloser) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		v.RLock()
		_, _ = to.Write(buffer[:n])
		v.RUnlock()
		if err != nil {
			return
		}
	}
}

func TestAGatewayThatRedisCannotReachServesNothingOld(t *testing.T) {
	t.Parallel()
	s, server := newRepos(t), storetest.Redis(t)
	v := newValve(t, server.Addr)
	a, b := s.start(reposSchema, "redis: "+server.URL, sharedValues), s.start(reposSchema, "redis: "+v.url, sharedValues)
	theirs, own, untouched := share(s, a, b, "tagged"), share(s, a, b, "tagged"), share(s, a, b, "tagged")

	v.Lock()
	b.push("ann", own)
	same(t, b.read("ann", "tagged", own), "1")
	a.push("ann", theirs)
	eventually(t, "the silence to be noticed", func() bool { return !b.hearsRedis() })
	same(t, b.read("ann", "tagged", theirs), "1")
	s.change(func() { s.status = http.StatusBadGateway })
	same(t, b.read("ann", "tagged", untouched), "0 r UPSTREAM_ERROR STALE")
	s.change(func() { s.status = 0 })
	v.Unlock()

	eventually(t, "the write that waited", func() bool { return a.read("ann", "tagged", own) == "1" })
	share(s, a, b, "tagged")
}

func TestALateLookupLeavesAFreshAnswerInRedis(t *testing.T) {
	t.Parallel()
	s, server := newRepos(t), storetest.Redis(t)
	v := newValve(t, server.Addr)
	start := func(url string) site { return s.start(reposSchema, "redis: "+url, sharedValues) }
	a, b, late := start(server.URL), start(server.URL), start(v.url)
	id := share(s, a, b, "tagged")
	share(s, a, late, "tagged")

	v.Lock()
	same(t, late.read("ann", "tagged", id), "0")
	v.Unlock()
	share(s, late, b, "tagged") // by when it has sent Redis all that came before

	s.change(func() { s.status = http.StatusBadGateway })
	c := start(server.URL)
	eventually(t, "an answer that is not stale", func() bool { return c.read("ann", "tagged", id) == "0" })
}

func TestAGatewayThatHasMissedAMessageExpiresEverything(t *testing.T) {
	t.Parallel()
	s, server := newRepos(t), storetest.Redis(t)
	v := newValve(t, server.Addr)
	a, b := s.start(reposSchema, "redis: "+server.URL), s.start(reposSchema, "redis: "+v.url)
	b.read("ann", "tagged", "1")
	v.Lock()
	eventually(t, "the silence to be noticed", func() bool { return !b.hearsRedis() })
	a.push("ann", "1")
	server.AwaitRedis(t, "1", "DEL", "mainstay:cache:invalidations")
	a.push("ann", "2")
	server.AwaitRedis(t, "1", "XLEN", "mainstay:cache:invalidations")
	server.AwaitRedis(t, "-", "XADD", "mainstay:cache:invalidations", "*", "previous", "1-1", "action", "expire")
	v.Unlock()
	eventually(t, "Redis to be heard", b.hearsRedis)
	same(t, b.read("ann", "tagged", "1"), "1")
}

// ledger records the writes that gateways have acknowledged, and says what a read must have seen.
type ledger struct {
	mu     sync.Mutex
	writes []acknowledged
}

type acknowledged struct {
	user, id         string
	gateway, version int
	at               time.Time
}

// least returns the oldest version that a read which began at some time may give.
func (l *ledger) least(user, field, id string, gateway int, began time.Time, propagation time.Duration) (version int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.writes {
		concerns := w.id == id && (w.user == user || field != "repo" && field != "live")
		if concerns && (w.gateway == gateway && w.at.Before(began) || w.at.Add(propagation).Before(began)) {
			version = max(version, w.version)
		}
	}
	return version
}

// TestNobodyReadsPastAWrite has callers read and write at random through two gateways, while those and Redis restart.
func TestNobodyReadsPastAWrite(t *testing.T) {
	for seed := range *seeds {
		for _, settings := range []string{"", sharedValues} {
			t.Run(fmt.Sprint(seed, settings), func(t *testing.T) { readAndWriteAtRandom(t, seed, settings) })
		}
	}
}

func readAndWriteAtRandom(t *testing.T, seed uint64, settings string) {
	s, server := newRepos(t), storetest.Redis(t)
	s.after = func(_ http.ResponseWriter, r *http.Request) { _ = pause(r.Context(), rand.N(3*ms)) }
	var gateways [2]struct {
		sync.RWMutex
		site
	}
	restart := func(i int) {
		gateways[i].Lock()
		defer gateways[i].Unlock()
		if gateways[i].Gateway != nil {
			_ = gateways[i].Close()
		}
		gateways[i].site = s.start(reposSchema, "redis: "+server.URL, settings)
	}
	restart(0)
	restart(1)

	var written ledger
	var reads atomic.Int64
	step := func(random *rand.Rand, user string) {
		i, n, isWrite := random.IntN(2), random.IntN(4), random.IntN(25) == 0
		if isWrite && n < len(gateways) {
			i = n // The other gateway can learn of these only from Redis. Its own writes would hide a lost message.
		}
		g, id := &gateways[i], strconv.Itoa(n)
		g.RLock()
		defer g.RUnlock()
		if isWrite {
			version, _ := strconv.Atoi(g.push(user, id).JSON.Get("data").Get("push").Text())
			written.mu.Lock()
			defer written.mu.Unlock()
			written.writes = append(written.writes, acknowledged{user, id, i, version, time.Now()})
			return
		}
		field, began := []string{"repo", "live", "tagged", "batched", "open"}[random.IntN(5)], time.Now()
		r := g.Query(fmt.Sprintf(`{r: %s(id: %s) {id version seenBy}}`, field, id), "Authorization", user)
		repo, least := r.JSON.Get("data").Get("r"), written.least(user, field, id, i, began, *propagation)
		version, err := strconv.Atoi(repo.Get("version").Text())
		if seenBy := repo.Get("seenBy").Text(); err != nil || version < least || repo.Get("id").Text() != id || seenBy != user && (field != "open" || seenBy != "") {
			t.Errorf("%s read %s(id: %s) on gateway %d, and got %s; want at least version %d", user, field, id, i, r.Body, least)
		}
		reads.Add(1)
	}

	done := make(chan struct{})
	var callers sync.WaitGroup
	for n := range uint64(6) {
		callers.Go(func() {
			for random := rand.New(rand.NewPCG(seed, n)); !t.Failed(); time.Sleep(time.Duration(random.IntN(4)) * ms) {
				select {
				case <-done:
					return
				default:
					step(random, fmt.Sprint("user", n%3))
				}
			}
		})
	}
	random := rand.New(rand.NewPCG(seed, 99))
	for _, event := range random.Perm(5) {
		if time.Sleep(500 * ms); event > 0 {
			restart(event % 2)
			continue
		}
		server.Stop()
		time.Sleep(300 * ms)
		if err := server.Start(); err != nil {
			t.Error(err)
		}
		time.Sleep(2 * time.Second)
	}
	close(done)
	callers.Wait()
	fetched := s.takeReads()
	t.Logf("%d writes, and %d reads of which %d reached the service", len(written.writes), reads.Load(), fetched)
	if len(written.writes) == 0 || int64(fetched) >= reads.Load() {
		t.Error("the cache was not put to the test")
	}
}
