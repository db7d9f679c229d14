package connection

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
)

// Forge returns a cursor with any content and a good checksum, as a client that has read this package could.
func Forge(list, content string) string {
	sum := cursors{seed: crc32.ChecksumIEEE([]byte(list))}.checksum([]byte(content))
	return base64.RawURLEncoding.EncodeToString(append(binary.BigEndian.AppendUint32(nil, sum), content...))
}
