//go:build unix

package writes

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestAThousandDuplicatesHaveOneEffect(t *testing.T) {
	onBothStores(t, setup{}, func(t *testing.T, c *cluster) {
		for _, field := range []string{"buy", "checkout", "pay", "ship"} {
			var key []string
			if field == "checkout" {
				key = []string{"Idempotency-Key", c.a.query("{ token }").value.Text()}
			}
			arrived, reply := c.shop.hold(field, true)
			answers := make([]answer, 1000)
			var wg sync.WaitGroup
			for i := range answers {
				wg.Go(func() {
					// A gateway may turn a request away while it is saturated, before it does anything.
					for answers[i].code = "OVERLOADED"; answers[i].code == "OVERLOADED"; time.Sleep(100 * time.Millisecond) {
						answers[i] = []*gateway{c.a, c.b}[i%2].write(field, field, key...)
					}
				})
			}
			await(t, arrived)
			if !isAsync(field) { // so that duplicates on the other gateway find the first still running
				c.a.awaitStack("(*write).sendOnce")
				c.b.awaitStack("(*write).sendOnce")
			}
			reply()
			wg.Wait()
			want := answers[0]
			for _, got := range answers {
				if got.code != "" || got.id != want.id || !isAsync(field) && got.serial != want.serial {
					t.Fatalf("%s: one duplicate got %v, and another %v", field, want, got)
				}
			}
			if isAsync(field) {
				want = c.b.outcome(field, field)
			}
			c.shop.made(field, want)
		}
	})
}

func TestALockHoldsAcrossGateways(t *testing.T) {
	for name, s := range map[string]setup{"in the store": {}, "in Redis": {redis: true}} {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, s, func(t *testing.T, c *cluster) {
				var inside atomic.Int32
				var wg sync.WaitGroup
				for i := range 40 {
					ref := fmt.Sprint(i)
					c.shop.on(ref, func(_ *order, act func()) {
						equal(t, "writes inside the lock", inside.Add(1), 1)
						defer inside.Add(-1)
						time.Sleep(5 * time.Millisecond)
						act()
					})
					wg.Go(func() {
						c.shop.made(ref, []*gateway{c.a, c.b}[i%2].query(`mutation { pay(ref: `+ref+`, account: 1) { serial } }`))
					})
				}
				wg.Wait()
			})
		})
	}
}

func TestCallbacksAndWebhooks(t *testing.T) {
	onBothStores(t, setup{}, func(t *testing.T, c *cluster) {
		send := func(what string, want int, url, body string, headers ...string) {
			t.Helper()
			got, _ := c.post(url, body, headers...)
			equal(t, what, got, want)
		}
		result := func(o *order) string { return fmt.Sprintf(`{"ref": %q, "serial": %d}`, o.Ref, o.Serial) }

		// Early: the result arrives, at the other gateway, before the service has replied.
		arrived, release := c.shop.hold("early", true)
		waiting := later(func() answer { return c.a.write("await", "early") })
		o := await(t, arrived)
		send("an early callback", 200, o.Notify, result(o))
		c.shop.made("early", await(t, waiting))
		release()

		// Late: the client has the operation's id, and the gateway that sent the write is gone.
		arrived, release = c.shop.hold("late", true)
		release()
		started := c.a.write("start", "late")
		equal(t, "the status at once", started.status, "RUNNING")
		o = await(t, arrived)
		c.a.kill()
		job := `{ job(id: "` + started.id + `") { id status result { serial } } }`
		send("a wrong secret", 404, o.Notify+"X", `{"serial": 99}`)
		send("no secret", 404, o.Notify[:strings.LastIndex(o.Notify, "/")+1], `{"serial": 99}`)
		equal(t, "the status after those", c.b.query(job).status, "RUNNING")
		send("a late callback", 200, o.Notify, result(o))
		send("a repeated one", 200, o.Notify, fmt.Sprintf(`{"serial":%d,"ref":"late"}`, o.Serial))
		send("a conflicting one", 409, o.Notify, `{"serial": 99}`)
		c.a.start()
		c.shop.made("late", c.a.query(job))
		for _, caller := range []string{"second caller", ""} {
			equal(t, "another's operation", c.b.query(job, "Authorization", caller).String(), "NOT_FOUND")
			equal(t, "another's key", c.b.write("start", "late", "Authorization", caller).String(), "IDEMPOTENCY_KEY_REUSED")
		}

		// Racing: different results reach both gateways at once, and one wins.
		arrived, release = c.shop.hold("race", true)
		release()
		waiting = later(func() answer { return c.a.write("await", "race") })
		url := await(t, arrived).Notify
		var winners []int
		var mu sync.Mutex
		var wg sync.WaitGroup
		for i := 1; i <= 20; i++ {
			wg.Go(func() {
				to := strings.Replace(url, c.b.address, []*gateway{c.a, c.b}[i%2].address, 1)
				if status, _ := c.post(to, fmt.Sprintf(`{"serial": %d}`, i)); status != 409 {
					mu.Lock()
					defer mu.Unlock()
					winners = append(winners, i)
				}
			})
		}
		wg.Wait()
		equal(t, "the callbacks that were taken", fmt.Sprint(winners), fmt.Sprint([]int{await(t, waiting).serial}))

		hook := func(what string, want int, secret, body string) {
			t.Helper()
			mac := hmac.New(sha256.New, []byte(secret))
			mac.Write([]byte(body))
			send(what, want, "http://"+c.b.address+"/webhooks/shop", body, "X-Signature", fmt.Sprintf("%x", mac.Sum(nil)))
		}
		arrived, release = c.shop.hold("hooked", true)
		waiting = later(func() answer { return c.a.write("charge", "hooked") })
		o = await(t, arrived)
		hook("a wrongly signed webhook", 401, "wrong", `{"ref": "hooked", "serial": 99}`)
		hook("an early webhook", 202, "hush", result(o))
		release()
		c.shop.made("hooked", await(t, waiting))
		hook("a repeated webhook", 200, "hush", result(o))
		hook("a conflicting webhook", 200, "hush", `{"ref": "hooked", "serial": 99}`)
		c.shop.made("hooked", c.b.write("charge", "hooked"))
	})
}
