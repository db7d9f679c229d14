// Package blog is the REST service behind the workloads: made-up posts, users,
// comments, albums and photos, the same on every run, served as static files.
package blog

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Data is everything that the service holds.
type Data struct {
	Posts    []Post    `json:"posts"`
	Users    []User    `json:"users"`
	Comments []Comment `json:"comments"` // of post 1
	Albums   []Album   `json:"albums"`   // of user 1
	Photos   []Photo   `json:"photos"`
}

// Post is about 250 bytes of JSON.
type Post struct {
	UserID int    `json:"userId"`
	ID     int    `json:"id"`
	Title  string `json:"title"`
	Body   string `json:"body"`
}

// User is about 400 bytes of JSON, much of which no workload selects.
type User struct {
	ID       int               `json:"id"`
	Name     string            `json:"name"`
	Username string            `json:"username"`
	Email    string            `json:"email"`
	Address  map[string]string `json:"address"`
	Website  string            `json:"website"`
	Company  map[string]string `json:"company"`
}

// Comment is about 280 bytes of JSON.
type Comment struct {
	PostID int    `json:"postId"`
	ID     int    `json:"id"`
	Name   string `json:"name"`
	Email  string `json:"email"`
	Body   string `json:"body"`
}

// Album is about 70 bytes of JSON.
type Album struct {
	UserID int    `json:"userId"`
	ID     int    `json:"id"`
	Title  string `json:"title"`
}

// Photo is about 180 bytes of JSON.
type Photo struct {
	AlbumID      int    `json:"albumId"`
	ID           int    `json:"id"`
	Title        string `json:"title"`
	URL          string `json:"url"`
	ThumbnailURL string `json:"thumbnailUrl"`
}

// New makes 100 posts by 10 users, 5 comments, 10 albums and 5,000 photos.
func New() *Data {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := strings.Fields("anchor beam bowline cabin capstan compass current deck fathom galley halyard harbour " +
		"helm keel lantern leeward mast mooring port rigging rudder sail sextant starboard tide tiller voyage windward")
	words := func(n int) string {
		chosen := make([]string, n)
		for i := range chosen {
			chosen[i] = vocabulary[random.IntN(len(vocabulary))]
		}
		return strings.Join(chosen, " ")
	}
	paragraph := func() string { return strings.Join([]string{words(6), words(6), words(5), words(6)}, "\n") }

	d := &Data{}
	for i := range 100 {
		d.Posts = append(d.Posts, Post{i/10 + 1, i + 1, words(6), paragraph()})
	}
	for i := range 10 {
		d.Users = append(d.Users, User{
			i + 1, words(2), words(1), words(1) + "@example.com",
			map[string]string{"street": words(3), "suite": words(2), "city": words(2), "region": words(2), "zipcode": words(1)},
			words(1) + ".example.com",
			map[string]string{"name": words(2), "motto": words(7), "trade": words(5)},
		})
		d.Albums = append(d.Albums, Album{1, i + 1, words(5)})
	}
	for i := range 5 {
		d.Comments = append(d.Comments, Comment{1, i + 1, words(5), words(1) + "@example.com", paragraph()})
	}
	for i := range 5000 {
		image := func(size int) string { return fmt.Sprintf("https://img.example.com/%d/%08x", size, random.Uint32()) }
		d.Photos = append(d.Photos, Photo{i/50 + 1, i + 1, words(6), image(600), image(150)})
	}
	return d
}

// Replies returns the value that the service answers with at each path. It ignores a URL's query.
func (d *Data) Replies() map[string]any {
	replies := map[string]any{
		"/posts":            d.Posts,
		"/posts/1":          d.Posts[0],
		"/posts/1/comments": d.Comments,
		"/users":            d.Users,
		"/users/1/albums":   d.Albums,
		"/photos":           d.Photos,
	}
	for _, user := range d.Users {
		replies[fmt.Sprint("/users/", user.ID)] = user
	}
	return replies
}
