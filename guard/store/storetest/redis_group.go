package storetest

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// RedisGroup is a Redis that runs as several servers. Replica copies Primary.
type RedisGroup struct {
	// URL is the value for the `redis` setting.
	URL              string
	Primary, Replica *Server
}

// RedisPair starts a primary and its replica. Its URL is the primary's.
func RedisPair(t testing.TB) RedisGroup {
	t.Helper()
	primary := Redis(t)
	replica := Redis(t, "replicaof 127.0.0.1 "+primary.port())
	replica.AwaitRedis(t, "master_link_status:up", "INFO", "replication")
	return RedisGroup{URL: primary.URL, Primary: primary, Replica: replica}
}

// RedisSentinel starts a pair, and a Sentinel that promotes the replica a second after the primary has gone.
func RedisSentinel(t testing.TB) RedisGroup {
	t.Helper()
	group := RedisPair(t)
	sentinel := forTest(t, func() (*Server, error) {
		return startRedis([]string{
			"sentinel monitor main 127.0.0.1 " + group.Primary.port() + " 1",
			"sentinel down-after-milliseconds main 1000", "sentinel failover-timeout main 3000",
		}, "--sentinel")
	})
	sentinel.AwaitRedis(t, "master-link-status ok", "SENTINEL", "REPLICAS", "main")
	group.URL = sentinel.URL + "?master_name=main"
	return group
}

// RedisCluster starts a Cluster of two primaries with half of the slots each, and a replica of the first.
func RedisCluster(t testing.TB) RedisGroup {
	t.Helper()
	var nodes [3]*Server
	for i := range nodes {
		var busPort string
		nodes[i] = forTest(t, func() (node *Server, err error) {
			for try := 0; try < 3 && node == nil; try++ { // another process may take a free port first
				bus, _ := freeAddress()
				_, busPort, _ = net.SplitHostPort(bus)
				node, err = startRedis([]string{"cluster-enabled yes", "cluster-port " + busPort})
			}
			return node, err
		})
		if i < 2 {
			nodes[i].AwaitRedis(t, "OK", "CLUSTER", "ADDSLOTSRANGE", i*8192, i*8192+8191)
		}
		for _, other := range nodes[:i] {
			other.AwaitRedis(t, "OK", "CLUSTER", "MEET", "127.0.0.1", nodes[i].port(), busPort)
		}
	}
	nodes[2].AwaitRedis(t, "OK", "CLUSTER", "REPLICATE", nodes[0].AwaitRedis(t, "", "CLUSTER", "MYID"))
	nodes[2].AwaitRedis(t, "master_link_status:up", "INFO", "replication")
	for _, node := range nodes {
		node.AwaitRedis(t, "cluster_state:ok", "CLUSTER", "INFO")
	}
	return RedisGroup{URL: nodes[0].URL + "?addr=" + nodes[1].Addr, Primary: nodes[0], Replica: nodes[2]}
}

// AwaitRedis repeats a command until it succeeds with a reply that contains want, and returns the reply.
func (s *Server) AwaitRedis(t testing.TB, want string, command ...any) string {
	t.Helper()
	client := goredis.NewClient(&goredis.Options{Addr: s.Addr, Protocol: 2})
	defer client.Close()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		reply, err := client.Do(t.Context(), command...).Result()
		if text := fmt.Sprint(reply); err == nil && strings.Contains(text, want) {
			return text
		}
		if time.Now().After(deadline) {
			t.Fatalf("%v gave %v, %v; want %s", command, reply, err, want)
		}
	}
}
