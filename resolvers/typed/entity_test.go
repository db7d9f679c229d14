package typed_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/99designs/gqlgen/graphql"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/resolvers/typed/internal/depot"
)

// depotResolvers resolves the whole of the depot's schema.
type depotResolvers struct {
	// shared is the one parcel that every lookup by id returns.
	shared  *depot.Parcel
	batches atomic.Int32
}

func (r *depotResolvers) Entity() depot.EntityResolver { return r }
func (r *depotResolvers) Parcel() depot.ParcelResolver { return r }
func (r *depotResolvers) Query() depot.QueryResolver   { return r }

func (r *depotResolvers) FindParcelByID(ctx context.Context, id string) (*depot.Parcel, error) {
	switch id {
	case "lost":
		return nil, nil
	case "broken":
		panic("PRIVATE")
	case "path":
		return depot.NewParcel(graphql.GetPath(ctx).String()+fmt.Sprint(graphql.CollectAllFields(ctx)), ""), nil
	}
	return r.shared, nil
}

func (*depotResolvers) FindParcelByShelfAisleAndSlot(_ context.Context, aisle, slot int) (*depot.Parcel, error) {
	return depot.NewParcel(fmt.Sprint(aisle, "/", slot), "Bo"), nil
}

func (r *depotResolvers) FindManyRoundByDays(_ context.Context, keys []*depot.RoundByDaysInput) ([]*depot.Round, error) {
	r.batches.Add(1)
	rounds, errs := make([]*depot.Round, len(keys)), make(graphql.BatchErrorList, len(keys))
	for i, key := range keys {
		if rounds[i] = (&depot.Round{Day: key.Day, Stops: key.Day.Day()}); key.Day.Day() == 13 {
			errs[i] = errors.New("PRIVATE")
		}
	}
	return rounds, errs
}

func (*depotResolvers) FindSafeByID(_ context.Context, id string) (*depot.Safe, error) {
	return &depot.Safe{ID: id, Code: 1234}, nil
}

func (*depotResolvers) Label(_ context.Context, p *depot.Parcel) (string, error) {
	return fmt.Sprint(p.Grams, " g from ", p.Sender()), nil
}

func (*depotResolvers) Van(_ context.Context, plate, fleet string) (*depot.Van, error) {
	return &depot.Van{Plate: plate, Fleet: fleet}, nil
}

func TestEntityResolvers(t *testing.T) {
	t.Parallel()
	sdl, err := os.ReadFile("internal/depot/depot.graphqls")
	if err != nil {
		t.Fatal(err)
	}
	r := &depotResolvers{shared: depot.NewParcel("1", "Ada")}
	refuse := func(context.Context, any, graphql.Resolver) (any, error) { return nil, errors.New("staff only") }
	bindings := depot.NewExecutableSchema(depot.Config{Resolvers: r, Directives: depot.DirectiveRoot{StaffOnly: refuse}})
	g := gatewaytest.Start(t, map[string]string{"mainstay.yaml": "coreDeadline: 20s", "schema.graphqls": string(sdl)}, gateway.WithResolvers(bindings))

	for _, c := range []struct{ name, typeName, keys, fields, data, errors string }{
		{
			"each key has its resolver, and each entity its own required fields", "Parcel",
			`id: 1, grams: 900 | id: 1, grams: 80 | shelf: {aisle: 4}, slot: 2, grams: 1`, "id isHeavy label",
			`{"id":"1","isHeavy":true,"label":"900 g from Ada"},{"id":"1","isHeavy":false,"label":"80 g from Ada"},{"id":"4/2","isHeavy":false,"label":"1 g from Bo"}`, "",
		},
		{
			"a failure costs only its entity", "Parcel", `id: "lost" | id: "broken" | id: 1, grams: "many" | id: "path"`, "id",
			`null,null,null,{"id":"_entities[3][id]"}`, "_entities.1 UPSTREAM_ERROR, _entities.2 BAD_USER_INPUT",
		},
		{
			"a multi resolver takes the good keys at once", "Round",
			`day: "2030-01-02T00:00:00Z" | day: "soon" | day: "2030-01-13T00:00:00Z" | day: "2030-01-05T00:00:00Z"`, "stops",
			`{"stops":2},null,null,{"stops":5}`, "_entities.1 BAD_USER_INPUT, _entities.2 UPSTREAM_ERROR",
		},
		{"a directive on the type runs", "Safe", `id: 1`, "code", `null`, "_entities.0 FORBIDDEN"},
		{"a Go field can be a lookup", "Van", `plate: "A" | plate: "B"`, "plate fleet", `{"plate":"A","fleet":"main"},{"plate":"B","fleet":"main"}`, ""},
	} {
		start := fmt.Sprintf("{__typename: %q, ", c.typeName)
		representations := start + strings.ReplaceAll(c.keys, " | ", "} "+start) + "}"
		got := g.Query(fmt.Sprintf("{ _entities(representations: [%s]) { ... on %s { %s } } }", representations, c.typeName, c.fields))
		if got.Data() != `{"_entities":[`+c.data+`]}` || got.Errors() != c.errors || strings.Contains(got.Body, "PRIVATE") {
			t.Errorf("%s: got %s", c.name, got.Body)
		}
	}
	if r.batches.Load() != 1 || r.shared.Grams != 0 {
		t.Errorf("%d batches, and the resolver's own parcel weighs %d", r.batches.Load(), r.shared.Grams)
	}
}
