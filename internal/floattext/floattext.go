// Package floattext formats the values that a model predicts.
package floattext

import (
	"math"
	"strconv"
)

// Append appends the shortest text that identifies value, as a float32 if it is one. The text has
// an exponent only if the magnitude is below 1e-4 or at least 1e15.
func Append(dst []byte, value float64) []byte {
	bitSize, format := 64, byte('f')
	if float64(float32(value)) == value {
		bitSize = 32 // further digits are not significant
	}
	if magnitude := math.Abs(value); magnitude != 0 && (magnitude < 1e-4 || magnitude >= 1e15) {
		format = 'e'
	}
	return strconv.AppendFloat(dst, value, format, -1, bitSize)
}
