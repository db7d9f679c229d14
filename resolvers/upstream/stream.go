package upstream

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net/http"

	"github.com/mainstay/mainstay/resolvers"
)

// Stream sends a request on a connection of its own, and returns once the head of
// the answer has come. When the status is 2xx the caller must close the body,
// which is also closed when ctx ends. Any other answer is read whole.
func (s *Service) Stream(ctx context.Context, r *Request, accept string) (response Response, body io.ReadCloser, err *resolvers.Error) {
	err = s.cluster.try(ctx, func(in *Instance) (bool, *resolvers.Error) {
		response, body, err = s.open(ctx, r, in, accept)
		return err != nil || response.Status >= http.StatusInternalServerError, err
	})
	return response, body, err
}

// stream is a body that closes its connection, and does not first read to an end that may never come.
type stream struct {
	io.Reader
	close func()
}

func (s stream) Close() error {
	s.close()
	return nil
}

func (s *Service) open(ctx context.Context, r *Request, in *Instance, accept string) (Response, io.ReadCloser, *resolvers.Error) {
	socket, failure := in.dial(ctx)
	if failure != nil {
		return Response{}, nil, failure
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	hangUp := func() { stop(); _ = socket.Close() }

	// A compressor would hold events back until its buffer filled.
	_, err := socket.Write(s.appendRequest(ctx, nil, r, in, accept, "identity"))
	bounded := &io.LimitedReader{R: socket, N: maxHead}
	reader := bufio.NewReader(bounded)
	var answer *http.Response
	for err == nil && (answer == nil || answer.StatusCode < http.StatusOK) {
		answer, err = http.ReadResponse(reader, nil) //nolint:bodyclose // hangUp closes the connection
	}
	if err != nil {
		hangUp()
		return Response{}, nil, resolvers.Wrap(resolvers.Unavailable, errors.New("no HTTP answer from "+in.address))
	}
	bounded.N = math.MaxInt64
	response := Response{Status: answer.StatusCode, Header: answer.Header}
	if OK(response.Status) {
		return response, stream{answer.Body, hangUp}, nil
	}
	defer hangUp()
	response.Body, _ = io.ReadAll(io.LimitReader(answer.Body, int64(s.ReplyLimit))) // the status stands without it
	return response, nil, nil
}
