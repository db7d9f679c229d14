package resolvers

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/credential"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
)

// Identifier tells who a caller is to one field's source, so that the cache can match a write with its
// caller's reads. It reads no more than [Request.Credentials] does, and leaves out what may differ between
// one caller's requests. So all who can be served one answer have the same identity.
type Identifier struct {
	// Headers names those that the source is sent, and AnyHeader is set when it may read every one.
	Headers   []string
	AnyHeader bool
	// Custom, unless it is nil, takes the place of the headers.
	Custom func(http.Header) string
	// Cookies is the service's forwardCookies, and Declared its `credentials`.
	Cookies, Declared []string
	Claims            expr.Dependencies
}

// Identify returns a caller's identity, which holds secrets, and whether nobody else can have it. A nil Identifier knows nobody.
func (id *Identifier) Identify(caller *Caller) (identity string, proven bool) {
	if id == nil {
		return "", false
	}
	text, proven := id.appendHeaders(nil, caller.Header)
	if id.Claims == nil || !caller.Verified() {
		return string(text), proven
	}
	text = id.Claims.AppendKey(value.AppendString(text, caller.Issuer), &expr.Env{Claims: caller.Claims})
	namesSubject := func(read expr.Dependency) bool { return read.Member == "" || read.Member == "sub" }
	return string(text), proven || caller.Subject != "" && slices.ContainsFunc(id.Claims, namesSubject)
}

// appendHeaders appends the headers and cookies that prove who a caller is. If there are none, it appends those that may name one.
func (id *Identifier) appendHeaders(dst []byte, header http.Header) (_ []byte, proven bool) {
	if id.Custom != nil {
		return value.AppendString(dst, id.Custom(header)), false
	}
	var proofs, listed, names []byte
	add := func(kind credential.Kind, name, content string) {
		switch {
		case content == "" || credential.IsCSRFToken(name):
		case kind == credential.Proof:
			proofs = value.AppendString(append(proofs, name...), content)
		case kind == credential.Unknown && !id.AnyHeader: // a browser's and a proxy's many headers differ from request to request
			names = value.AppendString(append(names, name...), content)
		}
	}
	headers := id.Headers
	if id.AnyHeader {
		headers = slices.Sorted(maps.Keys(header))
	}
	for _, name := range headers {
		if name != "Cookie" {
			add(credential.KindOf(name, id.Declared), name, strings.Join(header[name], ", "))
		}
	}
	if allCookies := slices.Contains(headers, "Cookie"); allCookies || id.Cookies != nil {
		for pair := range strings.SplitSeq(strings.Join(header["Cookie"], ";"), ";") {
			name, content, _ := strings.Cut(strings.TrimSpace(pair), "=")
			switch kind, isListed := credential.KindOfCookie(name, nil), slices.Contains(id.Cookies, name); {
			case isListed && kind != credential.Proof && content != "" && !credential.IsCSRFToken(name):
				listed = value.AppendString(append(listed, name...), content)
			case isListed || allCookies:
				add(kind, name, content)
			}
		}
	}
	// Beside a known credential, another cookie of forwardCookies may be a language, which differs between one caller's requests.
	if proofs == nil {
		proofs = listed
	}
	if proofs != nil {
		return append(dst, proofs...), true
	}
	return append(dst, names...), false
}
