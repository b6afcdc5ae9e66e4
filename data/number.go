package data

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// Decimal is the mark that a table's text puts before a number's fraction. The other mark, a
// space or an apostrophe may set off thousands.
type Decimal byte

// The decimal marks.
const (
	DecimalPoint   Decimal = iota // 1,234.5
	DecimalComma                  // 1.234,5
	DecimalUnknown                // either, so 1.234 and 1,234 cannot be read
)

// Parse reads a decimal number or an infinity. It reports false for any other text, NaN included.
func (d Decimal) Parse(text string) (x float64, ok bool) {
	switch d {
	case DecimalPoint:
		return parseNumber(text, '.', ',')
	case DecimalComma:
		return parseNumber(text, ',', '.')
	}
	x, asPoint := DecimalPoint.Parse(text)
	y, asComma := DecimalComma.Parse(text)
	switch {
	case asPoint && (!asComma || x == y):
		return x, true
	case asComma && !asPoint:
		return y, true
	}
	return math.NaN(), false
}

func parseNumber(text string, point, thousands byte) (float64, bool) {
	if x, ok := parseShort(text, point); ok {
		return x, true
	}
	plain, ok := normalizeNumber(text, point, thousands)
	if !ok {
		return math.NaN(), false
	}
	// The syntax is checked, so the only error is a range error, which comes with an infinity.
	x, _ := strconv.ParseFloat(plain, 64)
	return x + 0, true // −0 becomes 0
}

// parseShort reads a short decimal literal: an optional minus, up to 19 significant digits and a small
// exponent. The result is correctly rounded.
func parseShort(text string, point byte) (float64, bool) {
	digits, isNegative := strings.CutPrefix(text, "-")
	mantissa, end := appendDigits(0, digits, 0)
	digitCount, fractionCount := end, 0
	if end < len(digits) && digits[end] == point {
		mantissa, end = appendDigits(mantissa, digits, end+1)
		digitCount, fractionCount = end-1, end-1-digitCount
	}
	if digitCount == 0 {
		return 0, false
	}
	if suffix := digits[end:]; suffix != "" {
		if len(suffix) < 2 || len(suffix) > 4 || suffix[0]|0x20 != 'e' {
			return 0, false
		}
		exponent, err := strconv.Atoi(suffix[1:])
		if err != nil {
			return 0, false
		}
		fractionCount -= exponent
	}
	if fractionCount < 0 || fractionCount >= len(powersOfFive) {
		return 0, false
	}
	x := divideByPowerOfTen(mantissa, fractionCount)
	if isNegative {
		x = 0 - x // −0 becomes 0
	}
	return x, true
}

// appendDigits appends the decimal digits of text from start on to mantissa, and returns the index
// after the last. It stops before mantissa can overflow.
func appendDigits(mantissa uint64, text string, start int) (_ uint64, end int) {
	for end = start; end < len(text) && text[end]-'0' <= 9 && mantissa < 1e18; end++ {
		mantissa = mantissa*10 + uint64(text[end]-'0')
	}
	return mantissa, end
}

// powersOfFive lists all that fit in a uint64.
var powersOfFive = func() (powers [28]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 5 * powers[i-1]
	}
	return powers
}()

// divideByPowerOfTen returns mantissa / 10^exponent, correctly rounded.
func divideByPowerOfTen(mantissa uint64, exponent int) float64 {
	if mantissa <= 1<<53 && exponent <= 22 {
		return float64(int64(mantissa)) / math.Pow10(exponent) // both operands are exact
	}
	// The quotient has 62 or 63 bits, and a sticky bit stands for the remainder.
	divisor := powersOfFive[exponent]
	mantissaShift, divisorShift := bits.LeadingZeros64(mantissa), bits.LeadingZeros64(divisor)
	mantissa <<= mantissaShift
	quotient, remainder := bits.Div64(mantissa>>2, mantissa<<62, divisor<<divisorShift)
	scale := math.Float64frombits(uint64(1023+divisorShift-mantissaShift-62-exponent) << 52)
	return float64(int64(quotient|min(remainder, 1))) * scale
}

// normalizeNumber rewrites a number for strconv, which by itself would also take hexadecimal digits
// and underscores, and so labels such as 1_2.
func normalizeNumber(text string, point, thousands byte) (string, bool) {
	sign, body := cutSign(text)
	if strings.EqualFold(body, "inf") || strings.EqualFold(body, "infinity") || body == "∞" {
		return sign + "inf", true
	}
	if body == "" || body[0]-'0' > 9 && body[0] != point {
		return "", false
	}
	exponent := ""
	if index := strings.LastIndexFunc(body, func(r rune) bool { return r|0x20 == 'e' }); index >= 0 {
		sign, digits := cutSign(body[index+1:])
		if digits == "" || !allDigits(digits) {
			return "", false
		}
		body, exponent = body[:index], "e"+sign+digits
	}
	integerPart, fraction, _ := strings.Cut(body, string(point))
	if !allDigits(integerPart) {
		var ok bool
		if integerPart, ok = ungroup(integerPart, thousands); !ok {
			return "", false
		}
	}
	if !allDigits(fraction) || len(integerPart)+len(fraction) == 0 {
		return "", false
	}
	return sign + integerPart + "." + fraction + exponent, true
}

func cutSign(text string) (sign, rest string) {
	for _, minus := range [...]string{"-", "−"} {
		if rest, ok := strings.CutPrefix(text, minus); ok {
			return "-", rest
		}
	}
	return "", strings.TrimPrefix(text, "+")
}

// ungroup removes the separators from digits grouped as 1,234,567 or, as in India, 12,34,567.
func ungroup(integerPart string, thousands byte) (string, bool) {
	for _, separator := range [...]string{string(thousands), " ", "\u00a0", "\u202f", "'", "’"} {
		if !strings.Contains(integerPart, separator) {
			continue
		}
		groups := strings.Split(integerPart, separator)
		first, middle, last := groups[0], groups[1:len(groups)-1], groups[len(groups)-1]
		ok := first != "" && len(first) <= 3 && first[0] != '0' && len(last) == 3
		for _, group := range middle {
			ok = ok && (len(group) == 3 || len(group) == 2 && separator == ",")
		}
		digits := strings.Join(groups, "")
		return digits, ok && allDigits(digits)
	}
	return "", false
}
