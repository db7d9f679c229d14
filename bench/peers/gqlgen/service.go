package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/timeout"
	"github.com/graph-gophers/dataloader/v7"

	"github.com/mainstay/mainstay/bench/peers/gqlgen/generated"
)

type service struct {
	origin   string
	client   *http.Client
	policies failsafe.Executor[[]byte]
}

func newService(origin string) *service {
	return &service{
		origin:   origin,
		client:   &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 512}},
		policies: failsafe.With(circuitbreaker.NewWithDefaults[[]byte](), timeout.New[[]byte](10*time.Second)),
	}
}

// caller is the state of one request.
type caller struct {
	service           *service
	authorization     string
	user, batchedUser *dataloader.Loader[int, *generated.User]
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller { return ctx.Value(callerKey{}).(*caller) }

func newCaller(s *service, authorization string) *caller {
	return &caller{
		service:       s,
		authorization: authorization,
		// A batch of one goes at once, so this loader only removes duplicates.
		user: dataloader.NewBatchedLoader(loadUser, dataloader.WithBatchCapacity[int, *generated.User](1)),
		// This one goes as soon as it has all ten users, which a timer could not promise.
		batchedUser: dataloader.NewBatchedLoader(loadUsers,
			dataloader.WithBatchCapacity[int, *generated.User](10), dataloader.WithWait[int, *generated.User](time.Minute)),
	}
}

type userResult = dataloader.Result[*generated.User]

func loadUser(ctx context.Context, ids []int) []*userResult {
	user, err := get[*generated.User](ctx, fmt.Sprint("/users/", ids[0]))
	return []*userResult{{Data: user, Error: err}}
}

func loadUsers(ctx context.Context, ids []int) []*userResult {
	query := url.Values{}
	for _, id := range ids {
		query.Add("id", strconv.Itoa(id))
	}
	users, err := get[[]*generated.User](ctx, "/users?"+query.Encode())
	results := make([]*userResult, len(ids))
	for i, id := range ids {
		results[i] = &userResult{Error: err}
		if j := slices.IndexFunc(users, func(u *generated.User) bool { return u.ID == id }); j >= 0 {
			results[i].Data = users[j]
		}
	}
	return results
}

func get[T any](ctx context.Context, path string) (reply T, err error) {
	c := callerOf(ctx)
	body, err := c.service.policies.WithContext(ctx).GetWithExecution(func(run failsafe.Execution[[]byte]) ([]byte, error) {
		request, err := http.NewRequestWithContext(run.Context(), http.MethodGet, c.service.origin+path, nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", c.authorization)
		response, err := c.service.client.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, errors.New(response.Status)
		}
		return io.ReadAll(response.Body)
	})
	if err != nil {
		return reply, err
	}
	err = json.Unmarshal(body, &reply)
	return reply, err
}
