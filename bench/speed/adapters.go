package speed

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/valyala/fasthttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/mainstay/mainstay/bench/blog"
	"github.com/mainstay/mainstay/bench/harness"
)

// adapterWorkloads fetches the list of posts from a GraphQL service and from a gRPC one.
// Both answer from memory, so that they leave the load's core to the load.
func adapterWorkloads(ctx context.Context, f *fixture) ([]harness.Workload, error) {
	var calls atomic.Int64
	if err := errors.Join(serveGraphQL(ctx, f.lab, &calls), serveGRPC(ctx, f.data.Posts, &calls)); err != nil {
		return nil, err
	}
	ours := harness.Mainstay("bench/speed/mainstay/adapters.yaml")
	workloads := []harness.Workload{
		f.workload("graphql", 1, ListQuery, `{posts: [.posts[] | {id, title}]}`, ours, tailcall("adapters.graphql")),
		f.workload("grpc", 1, `{ list { posts { id title } } }`, `{list: {posts: [.posts[] | {id, title}]}}`, ours, tailcall("adapters.graphql")),
	}
	for i := range workloads {
		workloads[i].CallCount = func() (int64, error) { return calls.Load(), nil }
	}
	return workloads, nil
}

func listen(ctx context.Context, address string, serve func(net.Listener) error) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() { _ = serve(listener) }() // a service that stops fails its workload
	return nil
}

// serveGraphQL answers on port 4001.
func serveGraphQL(ctx context.Context, lab *harness.Lab, calls *atomic.Int64) error {
	origin := mercurius()
	origin.Port = 4002
	server, err := origin.StartOn(ctx, lab, harness.LoadCore)
	if err != nil {
		return err
	}
	return serveMemo(ctx, "127.0.0.1:4001", server.URL(), calls)
}

// serveMemo answers at an address for the GraphQL server at origin. It refuses a call with no Authorization header.
func serveMemo(ctx context.Context, address, origin string, calls *atomic.Int64) error {
	memo := harness.NewMemo(origin)
	return listen(ctx, address, func(listener net.Listener) error {
		return fasthttp.Serve(listener, func(c *fasthttp.RequestCtx) {
			calls.Add(1)
			authorization := string(c.Request.Header.Peek("Authorization"))
			body, err := memo.Answer(ctx, c.PostBody(), authorization)
			if err != nil || authorization == "" {
				c.SetStatusCode(http.StatusInternalServerError)
				return
			}
			c.SetContentType("application/json")
			c.Response.SetBodyRaw(body)
		})
	})
}

// serveGRPC answers every method on port 4003 with the PostList of blog.proto.
func serveGRPC(ctx context.Context, posts []blog.Post, calls *atomic.Int64) error {
	number := func(b []byte, field protowire.Number, n int) []byte {
		return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(n))
	}
	text := func(b []byte, field protowire.Number, s string) []byte {
		return protowire.AppendString(protowire.AppendTag(b, field, protowire.BytesType), s)
	}
	var list []byte
	for _, p := range posts {
		list = text(list, 1, string(text(text(number(number(nil, 1, p.ID), 2, p.UserID), 3, p.Title), 4, p.Body)))
	}
	server := grpc.NewServer(grpc.ForceServerCodec(rawCodec{}), grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		calls.Add(1)
		if metadata.ValueFromIncomingContext(stream.Context(), "authorization") == nil {
			return errors.New("no authorization")
		}
		return errors.Join(stream.RecvMsg(nil), stream.SendMsg(list))
	}))
	return listen(ctx, "127.0.0.1:4003", server.Serve)
}

// rawCodec sends bytes as they are, and reads nothing.
type rawCodec struct{}

func (rawCodec) Name() string                  { return "proto" }
func (rawCodec) Marshal(v any) ([]byte, error) { return v.([]byte), nil }
func (rawCodec) Unmarshal([]byte, any) error   { return nil }
