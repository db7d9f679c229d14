package connection

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"
	"strconv"

	"github.com/mainstay/mainstay/internal/value"
)

// page is all that is needed to ask the service for one page.
type page struct {
	// number counts from 1, and offset is how many rows the earlier pages really had.
	number, offset int
	// token is the service's token, or for a list that is paged by links, a bookmark.
	token value.Value
	// previous is a checksum of the rows of the page before, or 0.
	previous uint32
}

// position is a place between two rows: skip rows after the start of a page. They may reach into later pages.
type position struct {
	page
	skip int
}

var beginning = position{page: page{number: 1}}

// maxToken bounds a token, which is repeated in the cursor of every row.
const maxToken = 8 << 10

// cursors writes and reads the cursors of one list. A cursor is base64url of a checksum
// and the JSON [number, offset, skip, previous, token].
//
// The checksum catches a cursor that was damaged or belongs to another list. It is no
// signature, which would need a secret that all gateways share: a client can write any
// position, and so a position holds nothing that a client may not choose.
type cursors struct{ seed uint32 }

func (c cursors) appendEncoded(dst []byte, at position) []byte {
	text := append(make([]byte, crc32.Size, 64), '[')
	for _, n := range [...]int64{int64(at.number), int64(at.offset), int64(at.skip), int64(at.previous)} {
		text = append(strconv.AppendInt(text, n, 10), ',')
	}
	text = append(at.token.AppendJSON(text), ']')
	binary.BigEndian.PutUint32(text, c.checksum(text[crc32.Size:]))
	return base64.RawURLEncoding.AppendEncode(dst, text)
}

func (c cursors) decode(cursor string) (at position, ok bool) {
	if len(cursor) > 2*maxToken {
		return at, false
	}
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(text) < crc32.Size || binary.BigEndian.Uint32(text) != c.checksum(text[crc32.Size:]) {
		return at, false
	}
	parts := value.FromJSON(text[crc32.Size:])
	if parts.Len() != 5 {
		return at, false
	}
	var numbers [4]uint64
	for i := range numbers {
		if numbers[i], err = strconv.ParseUint(parts.Index(i).String(), 10, 32); err != nil {
			return at, false
		}
	}
	at.page = page{number: int(numbers[0]), offset: int(numbers[1]), previous: uint32(numbers[3]), token: parts.Index(4)}
	at.skip = int(numbers[2])
	return at, at.number >= 1 && max(numbers[0], numbers[1], numbers[2]) < math.MaxInt32
}

func (c cursors) checksum(text []byte) uint32 { return crc32.Update(c.seed, crc32.IEEETable, text) }
