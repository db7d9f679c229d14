// Package blog is the models and the resolvers that both gateways of the in-memory workloads run.
package blog

import (
	"context"
	"fmt"
	"strings"
)

// Post is a model. Its user takes a resolver.
type Post struct {
	ID     int      `json:"id"`
	Title  string   `json:"title"`
	Body   string   `json:"body"`
	Tags   []string `json:"tags"`
	UserID int      `json:"userId"`
}

// User is a model.
type User struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

// Blog is the data, and the resolver of Query and of Post.
type Blog struct {
	AllPosts []*Post `json:"posts"`
	AllUsers []*User `json:"users"`
}

// New returns a blog of 1,000 posts by 10 users.
func New() *Blog {
	b := &Blog{}
	for id := 1; id <= 10; id++ {
		b.AllUsers = append(b.AllUsers, &User{ID: id, Name: fmt.Sprint("User ", id)})
	}
	for id := 1; id <= 1000; id++ {
		b.AllPosts = append(b.AllPosts, &Post{
			ID: id, Title: fmt.Sprint("The title of post ", id), Body: strings.Repeat("Some words. ", 10), Tags: []string{"go", "graphql"}, UserID: id%10 + 1,
		})
	}
	return b
}

// Post resolves Query.post.
func (b *Blog) Post(_ context.Context, id int) (*Post, error) { return b.AllPosts[id-1], nil }

// Posts resolves Query.posts.
func (b *Blog) Posts(_ context.Context, count int) ([]*Post, error) { return b.AllPosts[:count], nil }

// User resolves Post.user.
func (b *Blog) User(_ context.Context, post *Post) (*User, error) {
	return b.AllUsers[post.UserID-1], nil
}
