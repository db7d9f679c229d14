package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/graph-gophers/graphql-go"
	"github.com/graph-gophers/graphql-go/relay"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/protoserve"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/conformance/gosource"
	"github.com/mainstay/mainstay/resolvers/internal/proxytest"
)

// source is one way to reach the backend.
type source struct {
	// url is that of the service "s", and settings continues its flow mapping.
	url, settings string
	// one, many and create are the directives that read an item, read a batch, and write. They are "" for Go.
	one, many, create string
	options           []gateway.Option
}

type startSource func(*testing.T, *backend) source

var sources = map[string]startSource{
	"REST": rest, "GraphQL": graphQL, "gRPC": gRPC, "Go": goResolvers,
	"REST over HTTP2": overHTTP2(rest), "GraphQL over HTTP2 through a proxy": throughProxy(overHTTP2(graphQL)),
	"REST through a proxy": throughProxy(rest), "gRPC through a proxy": throughProxy(gRPC),
}

func overHTTP2(start startSource) startSource {
	return func(t *testing.T, b *backend) source {
		s := start(t, b)
		s.settings += ", http2: true"
		return s
	}
}

func throughProxy(start startSource) startSource {
	return func(t *testing.T, b *backend) source {
		s, proxy := start(t, b), proxytest.Start(t)
		t.Cleanup(func() {
			if proxy.Seen() == nil {
				t.Error("nothing went through the proxy")
			}
		})
		s.settings += ", proxy: '" + proxy.URL + "'"
		return s
	}
}

const batch = ` @batch(key: ".itemId", match: ".id")`

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func rest(t *testing.T, b *backend) source {
	return source{
		one:    `@http(service: "s", get: "/?id={$args.id}", select: ".[0]")`,
		many:   `@http(service: "s", get: "/?id={$keys}")` + batch,
		create: `@http(service: "s", post: "/", form: "$args")`,
		url: serve(t, func(w http.ResponseWriter, r *http.Request) {
			var answer any
			var err error
			if r.Method == http.MethodPost {
				answer, err = b.Create(r.Context(), r.FormValue("name"))
			} else {
				answer, err = b.Find(r.Context(), r.Header.Get("Authorization"), r.URL.Query()["id"]...)
			}
			switch {
			case errors.Is(err, errRefusing):
				http.Error(w, err.Error(), http.StatusForbidden)
			case errors.Is(err, errRevoked):
				w.WriteHeader(http.StatusUnauthorized)
			case err != nil:
				http.Error(w, err.Error(), http.StatusInternalServerError)
			default:
				_ = json.NewEncoder(w).Encode(answer)
			}
		}),
	}
}

func graphQL(t *testing.T, b *backend) source {
	handler := &relay.Handler{Schema: graphql.MustParseSchema(`
		type Query { item(id: ID!): Item  items(ids: [ID!]!): [Item!]! }
		type Mutation { create(name: String!): Item! }
		type Item { id: ID! name: String! }`, &graphQLRoot{b}, graphql.UseFieldResolvers())}
	return source{
		one:    `@graphql(service: "s", field: "item")`,
		many:   `@graphql(service: "s", field: "items", args: "{ids: $keys}")` + batch,
		create: `@graphql(service: "s", field: "create")`,
		url: serve(t, func(w http.ResponseWriter, r *http.Request) {
			handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, r.Header.Get("Authorization"))))
		}),
	}
}

type (
	userKey     struct{}
	graphQLRoot struct{ backend *backend }
	graphQLItem struct {
		ID   graphql.ID
		Name string
	}
	codedError struct {
		error
		code string
	}
)

func (e codedError) Extensions() map[string]any { return map[string]any{"code": e.code} }

func coded(err error) error {
	if errors.Is(err, errRefusing) {
		return codedError{err, "FORBIDDEN"}
	} else if errors.Is(err, errRevoked) {
		return codedError{err, "UNAUTHENTICATED"}
	}
	return err
}

func (r *graphQLRoot) Items(ctx context.Context, args struct{ IDs []graphql.ID }) (items []*graphQLItem, _ error) {
	var ids []string
	for _, id := range args.IDs {
		ids = append(ids, string(id))
	}
	found, err := r.backend.Find(ctx, ctx.Value(userKey{}).(string), ids...)
	for _, item := range found {
		items = append(items, &graphQLItem{graphql.ID(item.ID), item.Name})
	}
	return items, coded(err)
}

func (r *graphQLRoot) Item(ctx context.Context, args struct{ ID graphql.ID }) (*graphQLItem, error) {
	items, err := r.Items(ctx, struct{ IDs []graphql.ID }{[]graphql.ID{args.ID}})
	return items[0], err
}

func (r *graphQLRoot) Create(ctx context.Context, args struct{ Name string }) (*graphQLItem, error) {
	item, err := r.backend.Create(ctx, args.Name)
	if err != nil {
		return nil, coded(err)
	}
	return &graphQLItem{graphql.ID(item.ID), item.Name}, nil
}

func gRPC(t *testing.T, b *backend) source {
	reply := func(send func(string) error, answer any, err error) error {
		if errors.Is(err, errRefusing) {
			return status.Error(codes.PermissionDenied, err.Error())
		} else if errors.Is(err, errRevoked) {
			return status.Error(codes.Unauthenticated, "")
		} else if err != nil {
			return err
		}
		return send(value.Marshal(answer).String())
	}
	server, err := protoserve.New(`syntax = "proto3";
		service Items { rpc Find(Ids) returns (Found); rpc Create(Item) returns (Item); }
		message Ids { repeated string ids = 1; }
		message Found { repeated Item items = 1; }
		message Item { string id = 1; string name = 2; }`,
		map[string]protoserve.Handler{
			"Find": func(ctx context.Context, request value.Value, send func(string) error) error {
				var ids []string
				for _, id := range request.Get("ids").Items() {
					ids = append(ids, id.Text())
				}
				items, err := b.Find(ctx, strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ""), ids...)
				return reply(send, map[string][]*gosource.Item{"items": items}, err)
			},
			"Create": func(ctx context.Context, request value.Value, send func(string) error) error {
				item, err := b.Create(ctx, request.Get("name").Text())
				return reply(send, item, err)
			},
		})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return source{
		one:    `@grpc(service: "s", method: "Items/Find", body: "{ids: [$args.id]}", select: ".items[0]")`,
		many:   `@grpc(service: "s", method: "Items/Find", body: "{ids: $keys}", select: ".items")` + batch,
		create: `@grpc(service: "s", method: "Items/Create")`,
		url:    "http://" + listener.Addr().String(),
	}
}

func goResolvers(_ *testing.T, b *backend) source {
	bindings := gosource.NewExecutableSchema(gosource.Config{Resolvers: &gosource.Resolver{Backend: b}})
	bindings.SetCaller(func(header http.Header) string { return header.Get("Authorization") })
	return source{url: "http://127.0.0.1:1", options: []gateway.Option{gateway.WithResolvers(bindings)}}
}

// schema returns the suite's schema with the source's directives.
func (s source) schema() string {
	if s.one == "" {
		return gosource.Schema
	}
	const goField = "@goField(forceResolver: true)"
	return strings.NewReplacer(
		"(id: ID!): Item "+goField, "(id: ID!): Item "+s.one,
		"(name: String!): Item "+goField, "(name: String!): Item "+s.create,
		"@goField(forceResolver: true, batch: true)", s.many,
	).Replace(gosource.Schema)
}
