package transport

import (
	"bytes"
	"mime"

	"github.com/valyala/fasthttp"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mainstay/mainstay/resolvers"
)

// decode decompresses a body by its Content-Encoding, and returns it as UTF-8. The result may be part of body.
func decode(body, coding, contentType []byte, r *Request) ([]byte, *resolvers.Error) {
	if len(coding) > 0 && len(body) > 0 && string(coding) != "identity" {
		var err error
		if body, err = decompress(body, coding, r); err != nil {
			return nil, unreadable(err, r.Limit)
		}
	}
	return toUTF8(body, contentType, r.Limit)
}

// decompress charges for gzip as it inflates. A service sends another coding only if its `headers` ask for one.
func decompress(body, coding []byte, r *Request) ([]byte, error) {
	if bytes.EqualFold(coding, []byte("gzip")) {
		inflated := meteredBuffer{intake: intake{meter: r.Meter}, limit: r.Limit}
		defer inflated.release()
		_, err := fasthttp.WriteGunzip(&inflated, body)
		return inflated.bytes, err
	}
	var compressed fasthttp.Response
	compressed.Header.SetContentEncodingBytes(coding)
	compressed.SetBodyRaw(body)
	return compressed.BodyUncompressedWithLimit(r.Limit)
}

// toUTF8 converts a body from the charset that its Content-Type declares, and drops any byte order mark.
func toUTF8(body, contentType []byte, limit int) ([]byte, *resolvers.Error) {
	if !plainlyUTF8(contentType) {
		_, params, _ := mime.ParseMediaType(string(contentType))
		if charset, unknown := htmlindex.Get(params["charset"]); unknown == nil && charset != unicode.UTF8 {
			body, _, _ = transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), body) // a byte that it lacks becomes U+FFFD
		}
		if len(body) > limit {
			return nil, TooLarge(limit)
		}
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
}

// plainlyUTF8 spares the usual media types the cost of parsing: those with no parameter, and those that end in UTF-8.
func plainlyUTF8(contentType []byte) bool {
	at := bytes.LastIndexByte(contentType, '=')
	return at < 0 || bytes.EqualFold(contentType[at+1:], []byte("utf-8"))
}
