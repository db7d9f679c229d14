package typed_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/mainstay/mainstay/resolvers/typed"
)

func ExampleLoader() {
	// Make it once, and keep it in your Resolver.
	names := typed.NewLoader(func(_ context.Context, ids []string) (map[string]string, error) {
		found := map[string]string{}
		for _, id := range ids { // one query for them all
			found[id] = strings.ToUpper(id)
		}
		return found, nil
	})

	fmt.Println(names.LoadMany(context.Background(), []string{"mug", "pan", "mug"}))
	// Output: [MUG PAN MUG] <nil>
}

func ExampleCodeOf() {
	err := fmt.Errorf("reserving: %w", typed.Errorf(typed.Conflict, "Only %d are left.", 2))
	fmt.Println(typed.CodeOf(err))
	// Output: CONFLICT
}
