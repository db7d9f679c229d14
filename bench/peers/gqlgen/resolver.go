package main

import (
	"context"
	"fmt"

	"github.com/mainstay/mainstay/bench/peers/gqlgen/generated"
)

type (
	resolver      struct{}
	queryResolver struct{}
	postResolver  struct{}
)

func (resolver) Query() generated.QueryResolver { return queryResolver{} }
func (resolver) Post() generated.PostResolver   { return postResolver{} }

func (queryResolver) Posts(ctx context.Context) ([]*generated.Post, error) {
	return get[[]*generated.Post](ctx, "/posts")
}

func (queryResolver) Post(ctx context.Context, id int) (*generated.Post, error) {
	return get[*generated.Post](ctx, fmt.Sprint("/posts/", id))
}

func (queryResolver) Photos(ctx context.Context) ([]*generated.Photo, error) {
	return get[[]*generated.Photo](ctx, "/photos")
}

func (postResolver) User(ctx context.Context, post *generated.Post) (*generated.User, error) {
	return callerOf(ctx).user.Load(ctx, post.UserID)()
}

func (postResolver) BatchedUser(ctx context.Context, post *generated.Post) (*generated.User, error) {
	return callerOf(ctx).batchedUser.Load(ctx, post.UserID)()
}

func (postResolver) Comments(ctx context.Context, post *generated.Post) ([]*generated.Comment, error) {
	return get[[]*generated.Comment](ctx, fmt.Sprintf("/posts/%d/comments", post.ID))
}

func (postResolver) Albums(ctx context.Context, post *generated.Post) ([]*generated.Album, error) {
	return get[[]*generated.Album](ctx, fmt.Sprintf("/users/%d/albums", post.UserID))
}
