package resolve

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/resolvers/typed/internal/library/model"
)

// HasRole refuses with a plain error, as the one in gqlgen's manual does.
func HasRole(ctx context.Context, _ any, next graphql.Resolver, role model.Role) (any, error) {
	if graphql.GetOperationContext(ctx).Headers.Get("Role") != string(role) {
		return nil, errors.New("access denied")
	}
	return next(ctx)
}

// Upper changes a field's value, and reads its parent.
func Upper(ctx context.Context, obj any, next graphql.Resolver) (any, error) {
	result, err := next(ctx)
	if text, _ := result.(*string); text != nil {
		return new(strings.ToUpper(*text + " to " + obj.(*model.Book).Name)), err
	}
	return result, err
}

// Length checks an argument or an input field.
func Length(ctx context.Context, obj any, next graphql.Resolver, limit int) (any, error) {
	result, err := next(ctx)
	if text, _ := result.(*string); text != nil && len(*text) > limit {
		given := obj.(map[string]any)[*graphql.GetPathContext(ctx).Field]
		return nil, gqlerror.Errorf("%s is too long: %v", graphql.GetPath(ctx), given)
	}
	return result, err
}

// Ordered checks an input object.
func Ordered(ctx context.Context, _ any, next graphql.Resolver) (any, error) {
	result, err := next(ctx)
	if r, _ := result.(model.Range); r.From > r.To {
		return nil, fmt.Errorf("%d is after %d", r.From, r.To)
	}
	return result, err
}
