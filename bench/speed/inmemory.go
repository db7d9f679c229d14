package speed

import (
	"context"
	"encoding/json"

	"github.com/mainstay/mainstay/bench/harness"
	"github.com/mainstay/mainstay/bench/peers/inmemory/blog"
)

// goWorkloads run the same Go resolvers, which call no service, under Mainstay and under stock gqlgen.
func goWorkloads(_ context.Context, f *fixture) ([]harness.Workload, error) {
	const dir = "bench/peers/inmemory/"
	both := []harness.Contender{
		harness.GoProgram(harness.Ours, 8080, dir+"mainstay", f.lab.Path(dir+"mainstay/mainstay.yaml")),
		harness.GoProgram("gqlgen", 8083, dir+"gqlgen"),
	}
	var memory fixture
	text, err := json.Marshal(blog.New())
	if err == nil {
		err = json.Unmarshal(text, &memory.tree)
	}
	if err != nil {
		return nil, err
	}
	workload := func(name, query, want string) harness.Workload {
		return harness.Workload{Name: name, Contenders: both, Query: query, Check: harness.Answers(memory.jq(want))}
	}
	const fields, user = `id, title, body, tags`, `user: (author | {id, name})`
	return []harness.Workload{
		workload("go-small", `{ post(id: 1) { `+fields+` user { id name } } }`, `{post: (.posts[0] | {`+fields+`, `+user+`})}`),
		workload("go-large", `{ posts(count: 1000) { `+fields+` } }`, `{posts: [.posts[] | {`+fields+`}]}`),
		workload("go-nested", `{ posts(count: 1000) { `+fields+` user { id name } } }`, `{posts: [.posts[] | {`+fields+`, `+user+`}]}`),
	}, nil
}
