package grpc

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/mainstay/mainstay/internal/value"
)

// appendScalar appends, as JSON, a field's value that is neither a string nor a message.
func appendScalar(dst []byte, f *field, content []byte) []byte {
	switch n := bitsOf(f.wire, content); f.kind {
	case protoreflect.BytesKind:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), content), '"')
	case protoreflect.BoolKind:
		return strconv.AppendBool(dst, n != 0)
	case protoreflect.EnumKind, protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		if name, ok := f.enum[int32(n)]; ok {
			return append(dst, name...)
		}
		return strconv.AppendInt(dst, int64(int32(n)), 10)
	case protoreflect.Sint32Kind:
		return strconv.AppendInt(dst, protowire.DecodeZigZag(n&math.MaxUint32), 10)
	case protoreflect.Sint64Kind:
		return strconv.AppendInt(dst, protowire.DecodeZigZag(n), 10)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return strconv.AppendUint(dst, n&math.MaxUint32, 10)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return strconv.AppendUint(dst, n, 10)
	case protoreflect.FloatKind:
		return appendFloat(dst, float64(math.Float32frombits(uint32(n))), 32)
	case protoreflect.DoubleKind:
		return appendFloat(dst, math.Float64frombits(n), 64)
	default: // int64 and sfixed64
		return strconv.AppendInt(dst, int64(n), 10)
	}
}

// bitsOf reads a number that the wire has been checked to hold, or else 0.
func bitsOf(kind protowire.Type, content []byte) (n uint64) {
	switch kind {
	case protowire.VarintType:
		n, _ = protowire.ConsumeVarint(content)
	case protowire.Fixed32Type:
		bits, _ := protowire.ConsumeFixed32(content)
		n = uint64(bits)
	case protowire.Fixed64Type:
		n, _ = protowire.ConsumeFixed64(content)
	default:
	}
	return n
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	}
	return value.AppendFloat(dst, f, bits)
}

// appendTimestamp appends a time as protojson does: in UTC, with 0, 3, 6 or 9 digits of a second.
func appendTimestamp(dst []byte, seconds int64, nanos int32) (_ []byte, valid bool) {
	stamp := timestamppb.Timestamp{Seconds: seconds, Nanos: nanos}
	dst = stamp.AsTime().AppendFormat(append(dst, '"'), "2006-01-02T15:04:05.000000000")
	for range 3 {
		dst = bytes.TrimSuffix(dst, []byte("000"))
	}
	return append(bytes.TrimSuffix(dst, []byte(".")), `Z"`...), stamp.IsValid()
}
