package grpc

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip" // for services that compress their replies
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

var (
	unary        = &grpc.StreamDesc{}
	serverStream = &grpc.StreamDesc{ServerStreams: true}
	bothWays     = &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}
)

// call is an open stream, on which no message has been sent yet. Its messages are those of [rawCodec].
type call struct {
	grpc.ClientStream
	release func()
}

// HTTP/2's flow-control windows. Fixed sizes spare each reply the pings with which gRPC would tune them. A stream's
// is what a service may send of a reply that is not being read yet; gRPC widens it to the whole message once it is.
const streamWindow, connectionWindow = 128 << 10, 16 << 20

// connect makes the channel to one instance. Retries are the gateway's own
// business; gRPC still reopens a stream that the server says it never saw.
func connect(in *upstream.Instance) (io.Closer, error) {
	security := insecure.NewCredentials()
	if settings := in.TLS(); settings != nil {
		settings.ServerName = "" // gRPC takes it from the authority
		security = credentials.NewTLS(settings)
	}
	return grpc.NewClient("passthrough:///"+in.Host(),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return in.DialTCP(ctx) }),
		grpc.WithTransportCredentials(security), grpc.WithUserAgent("mainstay"),
		grpc.WithDisableRetry(), grpc.WithDisableServiceConfig(),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(rawCodec{})))
}

// try opens a call at one of the service's instances and hands it to use, which must release it.
// A failure to open it comes before its message is sent, so it is surely unsent.
func (q *request) try(ctx context.Context, path string, kind *grpc.StreamDesc, use func(*call) *resolvers.Error) *resolvers.Error {
	service := q.resolver.service
	return service.Try(ctx, func(in *upstream.Instance) (bool, *resolvers.Error) {
		sent, failure := q.metadata(ctx)
		if failure != nil {
			return false, failure
		}
		channel, err := in.Channel(connect)
		if err != nil {
			return true, &resolvers.Error{Code: resolvers.Unavailable, Delivery: resolvers.Unsent, Cause: err}
		}
		conn, _ := channel.Conn.(*grpc.ClientConn)
		stream, err := conn.NewStream(metadata.NewOutgoingContext(ctx, sent), kind, path, grpc.MaxCallRecvMsgSize(service.ReplyLimit))
		if err == nil {
			failure := use(&call{stream, channel.Release})
			return failure != nil && failure.Delivery != resolvers.Refused && !isOverBudget(failure), failure
		}
		defer channel.Release()
		failure = q.failure(err)
		switch failure.Delivery = resolvers.Unsent; status.Code(err) {
		case codes.Internal: // a forwarded header that metadata cannot hold
			failure.Code = resolvers.BadUserInput
			return false, failure
		case codes.Unavailable:
			channel.Discard() // or gRPC would back off, and go on failing calls after the instance is back
		default:
		}
		return true, failure
	})
}

// metadata returns the call's headers. gRPC encodes the value of a "-bin" name as base64
// itself, so a header, which holds that encoding already, is decoded first.
func (q *request) metadata(ctx context.Context) (sent metadata.MD, failure *resolvers.Error) {
	sent = metadata.MD{}
	q.resolver.service.EachHeader(ctx, q.in.Caller, func(name, line string) {
		if !strings.HasSuffix(name, "-Bin") {
			sent.Append(name, line)
			return
		}
		for encoded := range strings.SplitSeq(line, ",") {
			decoded, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " \t="))
			if sent.Append(name, string(decoded)); err != nil {
				failure = &resolvers.Error{Code: resolvers.BadUserInput, Delivery: resolvers.Unsent, Message: "Header " + name + " must be base64."}
			}
		}
	})
	if q.in.WriteKey != "" {
		sent.Set("idempotency-key", q.in.WriteKey)
	}
	return sent, failure
}

// callUnary sends one message and hands the reply to receive.
func (q *request) callUnary(ctx context.Context, path string, message []byte, receive receiver) *resolvers.Error {
	return q.try(ctx, path, unary, func(c *call) *resolvers.Error {
		defer c.release()
		if err := c.SendMsg(message); err != nil {
			return q.failure(err)
		}
		return q.receiveMetered(ctx, c, receive)
	})
}

// receiveMetered charges a reply to its request before it is decoded. gRPC shows no part of a message until
// it has all of it, so a request's replies are read in turn, each once the service has begun to answer.
func (q *request) receiveMetered(ctx context.Context, c *call, receive receiver) *resolvers.Error {
	_, _ = c.Header() // RecvMsg reports a failure
	meter := q.in.Meter
	var err error
	stopped := meter.InTurn(ctx, q.resolver.field.Service, func() (refusal error) {
		err = c.RecvMsg(receiver(func(message []byte) {
			held := 2 * len(message) // as it was read, and as it is decoded
			if refusal = meter.Reserve(held); refusal == nil {
				defer meter.Release(held)
				meter.Received(len(message))
				receive(message)
			}
		}))
		return refusal
	})
	switch {
	case isOverBudget(stopped):
		return resolvers.Coded(stopped)
	case stopped != nil:
		return q.failure(status.FromContextError(stopped).Err())
	}
	return q.failure(err)
}

func isOverBudget(err error) bool {
	_, is := errors.AsType[*budget.Error](err)
	return is
}

// notAQuota matches what gRPC's libraries say when they report RESOURCE_EXHAUSTED
// themselves, for a message that is too large or a stream that was reset. The method may have run by then.
var notAQuota = regexp.MustCompile(`(?i)\bmessage\b|RST_STREAM`)

// failure returns the gateway's error for a call's, and nil for none.
func (q *request) failure(err error) *resolvers.Error {
	if err == nil {
		return nil
	}
	r, s := q.resolver, status.Convert(err)
	name := code.Code(s.Code()).String()
	failure := r.service.FromGRPC(name)
	if s.Code() == codes.ResourceExhausted && notAQuota.MatchString(s.Message()) {
		failure = &resolvers.Error{Code: resolvers.UpstreamError}
		if strings.Contains(s.Message(), fmt.Sprintf(" %d)", r.service.ReplyLimit)) {
			failure = transport.TooLarge(r.service.ReplyLimit)
		}
	}
	failure.Cause = fmt.Errorf("%s: %s: %s", r.source.Method, name, q.excerpt(s.Message()))
	// gRPC writes the messages of the other statuses itself, and they hold addresses.
	if failure.Code != resolvers.Unavailable && failure.Code != resolvers.Timeout && failure.Message == "" {
		r.service.ApplyErrorExpr(failure, r.service.ErrorExpr, value.NewObject(
			value.Pair{Name: "code", Value: value.NewString(name)}, value.Pair{Name: "message", Value: value.NewString(s.Message())}), expr.Env{})
	}
	return failure
}

// rawCodec sends a []byte that is encoded already, and hands what it receives to a [receiver].
type rawCodec struct{}

// receiver gets a message in gRPC's own memory, which it must not keep.
type receiver func(message []byte)

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(v any) (mem.BufferSlice, error) {
	message, _ := v.([]byte)
	return mem.BufferSlice{mem.SliceBuffer(message)}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, v any) error {
	message := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer message.Free()
	v.(receiver)(message.ReadOnlyData())
	return nil
}
