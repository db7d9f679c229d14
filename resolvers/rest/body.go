package rest

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// evalBody returns what the body is made from. send and err are as in [upstream.EvalMembers].
func (r *Resolver) evalBody(parent value.Value, env *expr.Env) (body value.Value, send bool, err error) {
	switch e := r.source.Body; {
	case e == nil:
	case r.source.Encoding == schema.FormBody || r.source.Encoding == schema.MultipartBody:
		return upstream.EvalMembers(e, parent, env)
	default:
		if body, err = e.Eval(parent, *env); err != nil {
			return body, false, upstream.BadInput(fmt.Errorf("%s: %w", r.source.Encoding, err), e)
		}
	}
	return body, true, nil
}

// The reasons that a client is given when its input cannot be made into a body. They quote none of it.
var (
	errFileType    = errors.New("a file's type is not a media type")
	errFileContent = errors.New("a file's content is not base64")
	errCharset     = errors.New("the text has a character that the request's charset lacks")
)

// badBody returns the error for a body that could not be encoded.
func (r *Resolver) badBody(err error) error {
	failure := upstream.BadInput(fmt.Errorf("%s: %w", r.source.Encoding, err), r.source.Body)
	for _, reason := range []error{errFileType, errFileContent, errCharset} {
		if failure.Code == resolvers.BadUserInput && errors.Is(err, reason) {
			failure.Message = fmt.Sprintf("%s: %v.", strings.TrimSuffix(failure.Message, "."), reason)
		}
	}
	return failure
}

// appendBody appends the body and returns its type. A null `body` or `text` sends none.
func (r *Resolver) appendBody(dst []byte, body value.Value, headers transport.Headers) (_ []byte, contentType string, err error) {
	switch encoding := r.source.Encoding; {
	case encoding == schema.FormBody:
		dst, err = appendForm(dst, body, r.service.RequestLimit)
		return dst, "application/x-www-form-urlencoded", err
	case encoding == schema.MultipartBody:
		return appendMultipart(dst, body, r.service.RequestLimit)
	case body.IsNull():
		return dst, "", nil
	case encoding == schema.TextBody:
		return appendText(dst, body, r.service.Header(headers, "Content-Type"))
	}
	return body.AppendJSON(dst), "application/json", nil
}

// appendText appends a file's bytes, or a scalar's text in the charset of declaredType, which may be "".
func appendText(dst []byte, body value.Value, declaredType string) (_ []byte, contentType string, err error) {
	if f, ok := asFile(body); ok {
		if f.base64.IsNull() {
			return dst, "", nil
		}
		content, contentType, err := f.decode()
		return append(dst, content...), contentType, err
	}
	if body.Kind() >= value.List {
		return dst, "", fmt.Errorf("a body is a string or {type, base64}, and cannot be %v", body.Kind())
	}
	text := body.Text()
	_, params, _ := mime.ParseMediaType(declaredType)
	if charset, unknown := htmlindex.Get(params["charset"]); unknown == nil {
		if text, err = charset.NewEncoder().String(text); err != nil {
			return dst, "", errCharset
		}
	}
	return append(dst, text...), "text/plain; charset=utf-8", nil
}

// file is {name, type, base64}, of which only base64 must be there.
type file struct{ name, mediaType, base64 value.Value }

func asFile(v value.Value) (f file, ok bool) {
	for key, member := range v.Members() {
		switch key {
		case "name":
			f.name = member
		case "type":
			f.mediaType = member
		case "base64":
			f.base64 = member
		default:
			return f, false
		}
	}
	return f, f.base64.Exists()
}

// standardAlphabet lets a file come in either of base64's alphabets, padded or not.
var standardAlphabet = strings.NewReplacer("-", "+", "_", "/", "=", "")

func (f file) decode() (content []byte, mediaType string, err error) {
	// A browser gives a file of an unknown kind the type "".
	mediaType = cmp.Or(textOrEmpty(f.mediaType), "application/octet-stream")
	if _, _, err := mime.ParseMediaType(mediaType); err != nil || !httpguts.ValidHeaderFieldValue(mediaType) {
		return nil, "", errFileType
	}
	content, err = base64.RawStdEncoding.DecodeString(standardAlphabet.Replace(f.base64.Text()))
	if err != nil || f.base64.Kind() != value.String {
		return nil, "", errFileContent
	}
	return content, mediaType, nil
}

func textOrEmpty(v value.Value) string {
	if v.IsNull() {
		return ""
	}
	return v.Text()
}
