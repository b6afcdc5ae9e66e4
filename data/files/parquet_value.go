package files

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A valueFormatter appends the text of a value that is not null to dst.
type valueFormatter func(dst []byte, v parquet.Value) []byte

// chooseFormatter returns the formatter for values of a type, or nil if there is none.
// Timestamps are written in location.
func chooseFormatter(t parquet.Type, location *time.Location) valueFormatter {
	switch logical := getLogicalType(t).(type) {
	case *format.DateType:
		return func(dst []byte, v parquet.Value) []byte {
			return time.Unix(int64(v.Int32())*86400, 0).UTC().AppendFormat(dst, time.DateOnly)
		}
	case *format.TimestampType:
		perSecond := parquetTicksPerSecond[logical.Unit.String()]
		return func(dst []byte, v parquet.Value) []byte {
			return appendTimestamp(dst, time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)).In(location))
		}
	case *format.DecimalType:
		const maxDigitCount = 76 // of Arrow's widest decimal
		if logical.Scale < 0 || logical.Scale > maxDigitCount {
			return nil
		}
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(logical.Scale)), nil)
		return func(dst []byte, v parquet.Value) []byte {
			return append(dst, new(big.Rat).SetFrac(unscaled(v), unit).FloatString(int(logical.Scale))...)
		}
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return func(dst []byte, v parquet.Value) []byte { return strconv.AppendUint(dst, v.Uint64(), 10) }
		} else if !logical.IsSigned {
			return func(dst []byte, v parquet.Value) []byte { return strconv.AppendUint(dst, uint64(v.Uint32()), 10) }
		}
	case *format.NullType: // what pandas writes for a column of None
		return func(dst []byte, _ parquet.Value) []byte { return dst }
	case *format.UUIDType:
		return func(dst []byte, v parquet.Value) []byte {
			b := v.ByteArray()
			return fmt.Appendf(dst, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}
	}
	switch t.Kind() {
	case parquet.Boolean:
		return func(dst []byte, v parquet.Value) []byte { return strconv.AppendBool(dst, v.Boolean()) }
	case parquet.Int32:
		return func(dst []byte, v parquet.Value) []byte { return strconv.AppendInt(dst, int64(v.Int32()), 10) }
	case parquet.Int64:
		return func(dst []byte, v parquet.Value) []byte { return strconv.AppendInt(dst, v.Int64(), 10) }
	case parquet.Int96: // Spark's timestamp: nanoseconds, then a Julian day
		const unixDay = 2440588
		return func(dst []byte, v parquet.Value) []byte {
			return appendTimestamp(dst, time.Unix((int64(v.Int96()[2])-unixDay)*86400, v.Int96().Int64()).In(location))
		}
	case parquet.Float:
		return func(dst []byte, v parquet.Value) []byte { return appendFloat(dst, float64(v.Float()), 32) }
	case parquet.Double:
		return func(dst []byte, v parquet.Value) []byte { return appendFloat(dst, v.Double(), 64) }
	case parquet.ByteArray:
		return func(dst []byte, v parquet.Value) []byte { return append(dst, bytes.TrimSpace(v.ByteArray())...) }
	}
	return nil
}

func getLogicalType(t parquet.Type) format.LogicalTypeValue {
	if l := t.LogicalType(); l != nil {
		return l.Value
	}
	return nil
}

// makeSecondsFormatter returns the function that writes a count of ticks as an exact decimal number
// of seconds, which is the same text at every resolution. ticksPerSecond is a power of ten.
func makeSecondsFormatter(ticksPerSecond int64) valueFormatter {
	return func(dst []byte, v parquet.Value) []byte {
		ticks := v.Int64()
		if v.Kind() == parquet.Int32 {
			ticks = int64(v.Int32())
		}
		seconds, fraction := ticks/ticksPerSecond, ticks%ticksPerSecond
		if seconds == 0 && fraction < 0 {
			dst = append(dst, '-')
		}
		if dst = strconv.AppendInt(dst, seconds, 10); fraction == 0 {
			return dst
		}
		// Adding ticksPerSecond pads the fraction with zeros after a leading 1, which the point replaces.
		pointIndex := len(dst)
		dst = strconv.AppendInt(dst, ticksPerSecond+max(fraction, -fraction), 10)
		dst[pointIndex] = '.'
		return bytes.TrimRight(dst, "0")
	}
}

func appendTimestamp(dst []byte, t time.Time) []byte {
	if t.Location() == time.UTC {
		return t.AppendFormat(dst, "2006-01-02 15:04:05.999999999")
	}
	return t.AppendFormat(dst, "2006-01-02 15:04:05.999999999-07:00")
}

func appendFloat(dst []byte, x float64, bitSize int) []byte {
	if math.Abs(x) < 1e15 && x == float64(int64(x)) {
		return strconv.AppendInt(dst, int64(x), 10)
	}
	return strconv.AppendFloat(dst, x, 'g', -1, bitSize)
}

// unscaled returns a decimal's integer, which bytes hold in big-endian two's complement.
func unscaled(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	b := v.ByteArray()
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}
