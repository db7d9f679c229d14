package failure

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/mainstay/mainstay/bench/harness"
)

// refusalTarget is how soon a request that is past a limit must have its answer.
const refusalTarget = 2 * time.Second

// greedyClient is anonymous, has the address of the ordinary clients, and makes up a new token for each request.
type greedyClient struct {
	gateway *harness.Process
	client  *http.Client
	// accept is its Accept header.
	accept string
	sent   atomic.Int64
}

func newGreedyClient(gateway *harness.Process) *greedyClient {
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 1000}
	return &greedyClient{gateway: gateway, client: &http.Client{Transport: transport}, accept: "application/json"}
}

// post sends a request, in whose body each @@ becomes the number of the request.
func (c *greedyClient) post(ctx context.Context, body []byte) (io.ReadCloser, error) {
	number := strconv.FormatInt(c.sent.Add(1), 10)
	body = bytes.ReplaceAll(body, []byte("@@"), []byte(number))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.gateway.URL(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {c.accept}, "Authorization": {"Bearer greedy" + number}}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// answer is what one greedy request got.
type answer struct {
	took time.Duration
	size int64
	// limit is the first setting that its errors name, and code their first code.
	limit, code string
	lostCore    bool
}

var (
	limitName = regexp.MustCompile(`limits\.[a-z]+\b`)
	errorCode = regexp.MustCompile(`"code":"\w+"`)
)

// Write reads a response as it arrives. Keeping one of 64 MB would hold up the ordinary clients, who share the process.
func (a *answer) Write(piece []byte) (int, error) {
	if a.limit == "" {
		a.limit = string(limitName.Find(piece))
	}
	if a.code == "" {
		a.code = string(bytes.Trim(bytes.TrimPrefix(errorCode.Find(piece), []byte(`"code":`)), `"`))
	}
	const opening = len("\r\n--graphql") // of a multipart response, which may arrive alone
	isFirst := a.size <= int64(opening) && len(piece) > opening
	a.lostCore = a.lostCore || isFirst && !bytes.Contains(piece, []byte(`"data":{`)) || bytes.Contains(piece, []byte(`,{"errors":`))
	a.size += int64(len(piece))
	return len(piece), nil
}

func (c *greedyClient) ask(ctx context.Context, body []byte) (a answer, _ error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), clientTimeout)
	defer cancel()
	start := time.Now()
	response, err := c.post(ctx, body)
	if err == nil {
		_, err = io.Copy(&a, response)
		err = errors.Join(err, response.Close())
	}
	a.took = time.Since(start)
	return a, err
}

// answers are those of one input, the quickest first.
type answers []answer

// repeat sends a request over and over on each of some connections, until ctx ends.
func (c *greedyClient) repeat(ctx context.Context, connections int, body []byte) (answers, error) {
	each := make([]answers, connections)
	var group errgroup.Group
	for i := range each {
		group.Go(func() error {
			for ctx.Err() == nil {
				a, err := c.ask(ctx, body)
				if err != nil {
					return err
				}
				// Without a pause, cheap answers would saturate the core that the ordinary clients share.
				each[i] = append(each[i], a)
				time.Sleep(5*time.Millisecond - a.took)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.SortedFunc(slices.Values(slices.Concat(each...)), func(a, b answer) int { return cmp.Compare(a.took, b.took) }), err
}

func (as answers) median() answer { return as[len(as)/2] }

func (a answer) String() string {
	return fmt.Sprintf("%s in %s", cmp.Or(a.limit, a.code, "its data"), milliseconds(a.took))
}

// expectation says whether a client got what it should.
type expectation func(answers) figure

// anything suits an input that only must not harm others.
func anything(as answers) figure { return figure{text: as.median().String(), met: true} }

// refusedBy expects an answer that names a limit, in good time.
func refusedBy(limit string, within time.Duration) expectation {
	return func(as answers) figure {
		a := as.median()
		return figure{text: a.String(), target: limit + " in " + milliseconds(within), met: a.limit == limit && a.took <= within}
	}
}

// coreData expects that every answer has all its core data.
func coreData(as answers) figure {
	f := figure{text: "no core data, ", target: "core data"}
	if f.met = !slices.ContainsFunc(as, func(a answer) bool { return a.lostCore }); f.met {
		f.text = "core data, " + megabytes(as.median().size) + ", "
	}
	f.text += as.median().String()
	return f
}

// sends plays a request over and over, on some connections at once.
func sends(connections int, body []byte, expect expectation) func(context.Context, *greedyClient) (figure, error) {
	return func(ctx context.Context, c *greedyClient) (figure, error) {
		got, err := c.repeat(ctx, connections, body)
		if err != nil {
			return figure{}, err
		}
		return expect(got), nil
	}
}

// batchOf returns a request of n operations. In each, $$ becomes its number.
func batchOf(n int, query string) []byte {
	operations := make([][]byte, n)
	for i := range operations {
		operations[i] = bytes.ReplaceAll(harness.Request(query), []byte("$$"), []byte(strconv.Itoa(i+1)))
	}
	return slices.Concat([]byte("["), bytes.Join(operations, []byte(",")), []byte("]"))
}

// sendAndStopReading starts n operations on a WebSocket, and reads nothing until ctx ends.
func (c *greedyClient) sendAndStopReading(ctx context.Context, n int, request []byte) (figure, error) {
	options := &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}
	socket, _, err := websocket.Dial(ctx, c.gateway.URL(), options) //nolint:bodyclose // the socket has the body
	if err != nil {
		return figure{}, err
	}
	defer func() { _ = socket.CloseNow() }()
	err = socket.Write(ctx, websocket.MessageText, []byte(`{"type":"connection_init"}`))
	for id := 0; id < n && err == nil; id++ {
		err = socket.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"type":"subscribe","id":"%d","payload":%s}`, id, request))
	}
	if err != nil && ctx.Err() == nil { // The gateway may well stop reading too.
		return figure{}, err
	}
	<-ctx.Done()
	return figure{text: "–", met: true}, nil
}
