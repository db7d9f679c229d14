package transport

import (
	"bufio"
	"errors"
	"io"
	"net/http"

	"github.com/valyala/fasthttp"
)

// maxKeptChunks is the largest buffer for chunks that is used again.
const maxKeptChunks = 1 << 20

// readResponse reads the head apart from the body. fasthttp allocates for a whole body,
// or a whole chunk, as soon as it knows the size, and that must be charged for first.
func (x *exchange) readResponse(limit int) error {
	x.response.SkipBody = true
	err := x.response.ReadLimitBody(x.parser, limit)
	if _, largeHead := errors.AsType[*fasthttp.ErrSmallBuffer](err); largeHead {
		x.parser = bufio.NewReaderSize(x.reader, maxHead) // the head is still unread
		err = x.response.ReadLimitBody(x.parser, limit)
	}
	const chunked = -1
	switch status, length := x.response.StatusCode(), x.response.Header.ContentLength(); {
	case err != nil, status/100 == 1, status == http.StatusNoContent, status == http.StatusNotModified:
		return err
	case x.response.StreamBody:
	case length == chunked:
		return x.readChunks(limit)
	case length > 0 && length <= limit:
		if err := x.metered.reserve(length); err != nil {
			return err
		}
		if length > reserveEvery {
			x.metered.meter.PauseIfHeavy()
		}
	}
	return x.response.ReadBody(x.parser, limit)
}

// readChunks reads a chunked body into a buffer that grows as the bytes arrive.
func (x *exchange) readChunks(limit int) error {
	x.response.StreamBody = true
	err := x.response.ReadBody(x.parser, limit)
	if x.response.StreamBody = false; err != nil {
		return err
	}
	x.chunks.Reset()
	_, err = x.chunks.ReadFrom(io.LimitReader(x.response.BodyStream(), int64(limit)+1))
	if x.response.SetBodyRaw(x.chunks.Bytes()); x.chunks.Len() > limit {
		return fasthttp.ErrBodyTooLarge
	}
	return err
}
