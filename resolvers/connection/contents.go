package connection

import (
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"strconv"

	"github.com/mainstay/mainstay/internal/buffer"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// contents is what the reply for one page says.
type contents struct {
	// rows is the only member that lies in the reply's memory, and count is its length.
	rows  value.Value
	count int
	// checksum is of the rows, or 0 when they are scalars, which may well repeat.
	checksum uint32
	more     more
	// next is the next page's token or link, and total a whole number or null.
	next, total value.Value
}

// more says whether pages follow.
type more uint8

const (
	// unknown is settled by reading the next page. A short page proves nothing, since a service may cap its pages.
	unknown more = iota
	some
	none
)

var errSameRows = errors.New("the page has the same rows as the one before; check that the service reads the parameter " +
	"that $page is sent in, or if it repeats its last page, give @connection a `next` or a `total`")

func (q *request) parse(at visit, reply *resolvers.Reply) (c contents, err error) {
	switch c.rows = at.request.Read(reply); c.rows.Kind() {
	case value.List, value.Null:
	case value.Failed:
		return c, c.rows.Err()
	default:
		return c, fmt.Errorf("a page is %v, not a list of rows; pick the list with `select`", c.rows.Kind())
	}
	if c.count = c.rows.Len(); c.count > 0 && c.rows.Index(0).Kind() == value.Object {
		if c.checksum = checksumOf(c.rows); c.checksum == at.previous {
			return c, errSameRows
		}
	}
	if reply.NullCause != nil {
		c.more = none
		return c, nil
	}

	env := q.in.Env(q.in.Parents[0], expr.Uses(q.spec.Next, q.spec.Total))
	env.Response = reply.Response
	total, err := q.total(reply.Body, env)
	if err != nil {
		return c, fmt.Errorf("total: %w", err)
	} else if total >= 0 {
		c.total = value.NewInt(int64(total))
	}
	switch seen := at.offset + c.count; {
	case q.spec.Next != nil:
		if c.next, err = q.spec.Next.Eval(reply.Body, env); err != nil {
			return c, fmt.Errorf("next: %w", err)
		}
		c.next, c.more = value.FromJSON(q.tokenIn(c.next).AppendJSON(nil)), some
		// Some services end a list by handing the same token back with no rows.
		isStuck := q.spec.Paging == schema.ByToken && c.count == 0 && c.next.String() == at.token.String()
		if !c.next.Truthy() || c.next.Text() == "" || isStuck {
			c.more = none
		}
	case c.count == 0 || seen == total:
		c.more = none
	case seen < total:
		c.more = some
	}
	return c, nil
}

// checksumOf returns the checksum of a page's JSON.
func checksumOf(rows value.Value) uint32 {
	text := buffer.Get()
	defer text.Release()
	*text = rows.AppendJSON(*text)
	return crc32.ChecksumIEEE(*text)
}

// total returns the number of rows in the whole list, or -1. A header gives it as a string.
func (q *request) total(body value.Value, env expr.Env) (int, error) {
	if q.spec.Total == nil {
		return -1, nil
	}
	given, err := q.spec.Total.Eval(body, env)
	if err != nil || given.IsNull() {
		return -1, err
	}
	total, err := strconv.Atoi(given.Text())
	if err != nil {
		return -1, fmt.Errorf("%.20s is not a whole number", given)
	}
	return total, nil
}

// tokenIn returns the token that a link holds in the parameter which the URL template fills from $page.token, and any other value as it is.
func (q *request) tokenIn(next value.Value) value.Value {
	if next.Kind() != value.String || q.spec.TokenParam == "" {
		return next
	}
	if link, err := url.Parse(next.Text()); err == nil && link.Query().Has(q.spec.TokenParam) {
		return value.NewString(link.Query().Get(q.spec.TokenParam))
	}
	return next
}
