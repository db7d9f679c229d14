//go:build unix

package writes

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A step takes a write as far as it should go, and returns what lets things run on afterwards.
var steps = []struct {
	name string
	// effects is the number that the service has by then.
	effects int
	stop    func(c *cluster, ref string, send func()) (release func())
}{
	{"while claiming its key", 0, func(c *cluster, ref string, send func()) func() {
		release := c.holdStore()
		send()
		if c.postgres == nil && strings.HasPrefix(ref, "pay") {
			c.a.awaitStack("(*Store).Lock") // SQLite is held as a whole, and the lock comes first
		} else {
			c.a.awaitStack("(*Store).Claim")
		}
		return release
	}},
	{"on its way to the service", 0, func(c *cluster, ref string, send func()) func() {
		arrived, release := c.shop.hold(ref, false)
		send()
		await(c.t, arrived)
		return release
	}},
	{"before the reply", 1, func(c *cluster, ref string, send func()) func() {
		arrived, release := c.shop.hold(ref, true)
		send()
		await(c.t, arrived)
		return release
	}},
	{"while recording the reply", 1, func(c *cluster, ref string, send func()) func() {
		arrived, reply := c.shop.hold(ref, true)
		send()
		await(c.t, arrived)
		release := c.holdStore()
		reply()
		c.a.awaitStack("(*attempt).record", "(*Store).Change")
		return release
	}},
}

func TestKillAtEveryStep(t *testing.T) {
	onBothStores(t, setup{timeout: 3 * time.Second}, func(t *testing.T, c *cluster) {
		fields := []string{"buy", "pay", "transfer"}
		for _, step := range steps {
			for _, field := range fields {
				ref := field + " " + step.name
				release := step.stop(c, ref, func() { go c.a.write(field, ref) })
				c.a.kill()
				release()
				equal(t, ref, len(c.shop.orders(ref)), step.effects)
				c.a.start()
			}
		}
		arrived, release := c.shop.hold("receipts/recorded", true)
		go c.a.query(`mutation { buy(ref: "recorded") { receipt } }`, "Idempotency-Key", keyOf("recorded"))
		await(t, arrived)
		c.a.kill()
		release()
		c.shop.made("recorded", c.b.write("buy", "recorded"))
		c.a.start()

		for _, step := range steps {
			for _, field := range fields {
				ref := field + " " + step.name
				got := c.b.outcome(field, ref)
				c.shop.agrees(ref, got)
				equal(t, ref+", at the restarted gateway", c.a.write(field, ref).String(), got.String())
			}
		}

		// An operator finds that one never arrived, and frees its key.
		ref := "buy " + steps[1].name
		listed, err := c.operations("--status", "unknown", "--field", "buy", "--key", keyOf(ref))
		_, row, _ := strings.Cut(listed, "\n")
		id, _, _ := strings.Cut(row, " ")
		if err != nil || !strings.Contains(row, "UNKNOWN") {
			t.Fatalf("%v: %s", err, listed)
		}
		if output, err := c.operations("settle", id, "failed"); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		c.shop.made(ref, c.a.write("buy", ref))
	})
}

func TestAKillLosesNoQueuedWrite(t *testing.T) {
	onBothStores(t, setup{timeout: 3 * time.Second}, func(t *testing.T, c *cluster) {
		c.b.kill() // so that the killed gateway is the one whose workers have the writes
		type queued struct{ field, ref, id string }
		var all []queued
		enqueue := func(field, ref string) {
			got := c.a.write(field, ref)
			if got.code != "" {
				t.Fatalf("%s: %v", ref, got)
			}
			all = append(all, queued{field, ref, got.id})
		}
		for _, step := range steps[1:] {
			for _, field := range []string{"ship", "settle"} {
				ref := field + " " + step.name
				release := step.stop(c, ref, func() { enqueue(field, ref) })
				c.a.kill()
				release()
				c.a.start()
			}
		}
		// More than the workers can take, so that some are still QUEUED and others just fetched.
		var releases []func()
		for i := range 40 {
			_, release := c.shop.hold(fmt.Sprint(i), true)
			releases = append(releases, release)
			enqueue([]string{"ship", "settle"}[i%2], fmt.Sprint(i))
		}
		c.a.kill()
		for _, release := range releases {
			release()
		}
		c.b.start()
		for _, q := range all {
			got := c.b.outcome(q.field, q.ref)
			equal(t, q.ref, got.id, q.id)
			c.shop.agrees(q.ref, got)
		}
		c.shop.made("38", c.b.outcome("ship", "38"))
	})
}

func TestAPausedGatewayAndDroppedConnections(t *testing.T) {
	onBothStores(t, setup{timeout: 3 * time.Second}, func(t *testing.T, c *cluster) {
		pay := func(g *gateway, ref string) answer {
			return g.query(`mutation { pay(ref: "` + ref + `", account: 1) { serial } }`)
		}
		arrived, reply := c.shop.hold("paused", true)
		go pay(c.a, "paused")
		await(t, arrived)
		release := c.holdStore() // paused inside a commit, it would hold up every other process on SQLite
		c.a.pause()
		release()
		reply()
		eventually(t, "the lease to pass", func() bool { return pay(c.b, "paused").code == "OUTCOME_UNKNOWN" })

		// The other gateway takes the lock. The paused one then wakes, and must not release it.
		arrived, reply = c.shop.hold("second", true)
		second := later(func() answer { return pay(c.b, "second") })
		await(t, arrived)
		c.a.signal(syscall.SIGCONT)
		var late answer
		eventually(t, "the late answer", func() bool { late = pay(c.b, "paused"); return late.code == "" })
		c.shop.made("paused", late)
		third := later(func() answer { return pay(c.a, "third") })
		c.a.awaitStack("(*write).acquireLease", "wait.For") // it has asked for the lock, and been refused
		equal(t, "orders made under another's lock", len(c.shop.orders("third")), 0)
		reply()
		c.shop.agrees("second", await(t, second))
		c.shop.agrees("third", await(t, third))

		for name, drop := range map[string]script{
			"before": func(*order, func()) { hangUp() },
			"after":  func(_ *order, act func()) { act(); hangUp() },
		} {
			for _, field := range []string{"buy", "transfer"} {
				ref := field + " dropped " + name
				c.shop.on(ref, drop)
				equal(t, ref, c.a.write(field, ref).code, "OUTCOME_UNKNOWN")
				got := c.b.write(field, ref)
				c.shop.agrees(ref, got)
				equal(t, ref+" is resent", got.code == "", deduplicates(field))
			}
		}
	})
}

func TestTheStoreAndRedisGoAndComeBack(t *testing.T) {
	onBothStores(t, setup{redis: true}, func(t *testing.T, c *cluster) {
		token := []string{"Idempotency-Key", c.a.query("{ token }").value.Text()}
		bought := c.a.write("checkout", "token", token...)
		bringBack := c.lose(c.redis)
		equal(t, "a lock without Redis", c.a.write("pay", "locked").code, "UNAVAILABLE")
		equal(t, "a token without Redis", c.a.query("{ token }").code, "UNAVAILABLE")
		c.shop.made("no lock", c.a.write("buy", "no lock"))
		c.shop.made("token", c.b.write("checkout", "token", token...))
		bringBack()
		c.shop.made("locked", c.a.outcome("pay", "locked"))
		c.shop.made("token", bought)
		c.shop.made("token", c.b.write("checkout", "token", token...)) // though Redis has forgotten it

		arrived, reply := c.shop.hold("running", true)
		running := later(func() answer { return c.a.write("buy", "running") })
		await(t, arrived)
		arrived, replyQueued := c.shop.hold("queued", true)
		c.b.write("ship", "queued")
		await(t, arrived)
		arrived, accept := c.shop.hold("callback", true)
		accept()
		waiting := later(func() answer { return c.a.write("await", "callback") })
		o := await(t, arrived)
		deliver := func() int { status, _ := c.post(o.Notify, fmt.Sprintf(`{"serial": %d}`, o.Serial)); return status }

		bringBack = c.loseStore()
		reply()
		replyQueued()
		refused := later(func() answer { return c.a.write("buy", "refused") })
		equal(t, "a callback without the store", deliver(), 503)
		equal(t, "a keyed write without the store", await(t, refused).code, "UNAVAILABLE")
		equal(t, "its orders", len(c.shop.orders("refused")), 0)
		equal(t, "a read without the store", c.b.query("{ ping }").String(), `"ok"`)
		c.shop.made("running", await(t, running))
		bringBack()

		eventually(t, "the callback to be taken", func() bool { return deliver() == 200 })
		c.shop.made("callback", await(t, waiting))
		c.shop.made("queued", c.a.outcome("ship", "queued"))
		for _, ref := range []string{"running", "refused"} {
			c.shop.made(ref, c.b.outcome("buy", ref))
		}
	})
}

func TestShutdownFinishesRunningWrites(t *testing.T) {
	onBothStores(t, setup{}, func(t *testing.T, c *cluster) {
		c.b.kill()
		arrived, reply := c.shop.hold("queued", true)
		c.a.write("ship", "queued")
		await(t, arrived)
		arrived, accept := c.shop.hold("waiting", true)
		waiting := later(func() answer { return c.a.write("await", "waiting") })
		await(t, arrived)
		c.a.signal(syscall.SIGTERM)
		equal(t, "a request that was waiting", await(t, waiting).status, "RUNNING")
		c.a.awaitStack("(*Operations).Close")
		reply()
		accept()
		equal(t, "the exit", c.a.cmd.Wait(), nil)
		c.b.start()
		c.shop.made("queued", c.b.write("ship", "queued"))
	})
}
