package rest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"mime/multipart"
	"net/textproto"
	"strings"

	"github.com/mainstay/mainstay/internal/route"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// Both kinds of form repeat a name for every value beneath it, so a long name over a long list
// makes gigabytes of a small input. Each is therefore measured first, which takes linear time.

// formFields returns the members of a form: an object, or a list of objects, in which a name can repeat.
func formFields(form value.Value) (fields []value.Pair, _ error) {
	for _, part := range asList(form).Items() {
		if part.Kind() != value.Object && !part.IsNull() {
			return nil, fmt.Errorf("a form is an object or a list of objects, and cannot hold %v", part.Kind())
		}
		for name, v := range part.Members() {
			fields = append(fields, value.Pair{Name: name, Value: v})
		}
	}
	return fields, nil
}

// asList returns a list as it is, and any other value as a list of one.
func asList(v value.Value) value.Value {
	if v.Kind() == value.List {
		return v
	}
	return value.NewList([]value.Value{v})
}

// appendForm appends a URL-encoded form, unless its names alone are longer than limit.
func appendForm(dst []byte, form value.Value, limit int) ([]byte, error) {
	fields, err := formFields(form)
	if err != nil {
		return dst, err
	}
	start, size := len(dst), 0
	walkForm(fields, func(name []byte, _ value.Value) { size += len(name) })
	if size > limit {
		return dst, upstream.RequestTooLarge(limit)
	}
	walkForm(fields, func(name []byte, scalar value.Value) {
		if len(dst) > start {
			dst = append(dst, '&')
		}
		dst = route.AppendEscaped(append(append(dst, name...), '='), scalar.Text())
	})
	return dst, nil
}

// walkForm is [route.Nest] for each field.
func walkForm(fields []value.Pair, visit func(name []byte, scalar value.Value)) {
	var name []byte
	for _, field := range fields {
		name = route.AppendEscaped(name[:0], field.Name)
		route.Nest(name, field.Value, visit)
	}
}

// partOverhead is about what a part takes besides its name and its content.
const partOverhead = 100

// appendMultipart appends multipart/form-data, unless its parts' headers alone are longer than limit.
func appendMultipart(dst []byte, form value.Value, limit int) (_ []byte, contentType string, _ error) {
	fields, err := formFields(form)
	if err != nil {
		return dst, "", err
	}
	size := 0
	for _, field := range fields {
		size += asList(field.Value).Len() * (len(field.Name) + partOverhead)
	}
	if size > limit {
		return dst, "", upstream.RequestTooLarge(limit)
	}
	out := bytes.NewBuffer(dst)
	parts := multipart.NewWriter(out)
	// No content can hold its own hash. Unlike a random boundary, it lets equal reads share a call.
	sum := sha256.Sum256(form.AppendJSON(nil))
	_ = parts.SetBoundary(hex.EncodeToString(sum[:20])) // hex digits are always valid
	for _, field := range fields {
		for _, item := range asList(field.Value).Items() {
			if err := writePart(parts, field.Name, item); err != nil {
				return dst, "", fmt.Errorf("part %.64q: %w", field.Name, err)
			}
		}
	}
	err = parts.Close()
	return out.Bytes(), parts.FormDataContentType(), err
}

// writePart writes a scalar as text, a file as its bytes, and any other object or list as JSON. It leaves null out.
func writePart(parts *multipart.Writer, name string, v value.Value) (err error) {
	var content []byte
	var disposition, mediaType string
	switch f, isFile := asFile(v); {
	case v.IsNull() || isFile && f.base64.IsNull():
		return nil
	case isFile:
		// Servers take a part with no file name for a text field.
		disposition = multipart.FileContentDisposition(name, cmp.Or(textOrEmpty(f.name), name))
		if content, mediaType, err = f.decode(); err != nil {
			return err
		}
	case v.Kind() >= value.List:
		disposition = strings.TrimSuffix(multipart.FileContentDisposition(name, ""), `; filename=""`)
		content, mediaType = v.AppendJSON(nil), "application/json"
	default:
		return parts.WriteField(name, v.Text())
	}
	part, err := parts.CreatePart(textproto.MIMEHeader{"Content-Disposition": {disposition}, "Content-Type": {mediaType}})
	if err == nil {
		_, err = part.Write(content)
	}
	return err
}
