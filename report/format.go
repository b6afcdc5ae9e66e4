package report

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mmp/mmp/data"
)

// undefined is the text of a NaN.
const undefined = "–"

// formatText returns a user's text with its control characters made visible.
func formatText(text string) string {
	if text == "" {
		return "(missing)"
	}
	return data.Printable(text)
}

// formatCount returns n with thousands separators.
func formatCount(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// formatQuantity returns count and a noun, given as a plural that ends in "s".
func formatQuantity(count int, plural string) string {
	if count == 1 {
		return "1 " + strings.TrimSuffix(plural, "s")
	}
	return formatCount(count) + " " + plural
}

// formatNumber returns x to at least four significant digits, with no exponent unless it is far from 1.
func formatNumber(x float64) string { return formatDigits(x, 4) }

func formatDigits(x float64, digitCount int) string {
	switch magnitude := math.Abs(x); {
	case math.IsNaN(x):
		return undefined
	case math.IsInf(x, 0):
		return strings.NewReplacer("+", "", "Inf", "∞").Replace(strconv.FormatFloat(x, 'g', -1, 64))
	case math.Pow10(digitCount-1) <= magnitude && magnitude < 1e8:
		return formatCount(int(math.Round(x)))
	}
	return strconv.FormatFloat(x+0, 'g', digitCount, 64)
}

// formatPercent formats a fraction from 0 to 1 as a percentage.
func formatPercent(fraction float64) string {
	if math.IsNaN(fraction) {
		return undefined
	}
	return strconv.FormatFloat(100*fraction, 'f', countDecimals(fraction)-2, 64) + "%"
}

// formatScore formats a metric whose best value is 1, such as AUC or R².
func formatScore(x float64) string {
	if !(x > -10) {
		return formatNumber(x)
	}
	return strconv.FormatFloat(x, 'f', countDecimals(x), 64)
}

// countDecimals returns 4, or up to 7 if fewer decimals would round a fraction to 0 or to 1.
func countDecimals(fraction float64) int {
	if distance := min(fraction, 1-fraction); distance > 1e-9 {
		return min(max(int(math.Ceil(-math.Log10(2*distance))), 4), 7)
	}
	return 4
}

// findMaxLength returns the number of characters in the longest of texts.
func findMaxLength(texts []string) (length int) {
	for _, text := range texts {
		// A character outside the Latin scripts can be twice as wide, and takes more bytes.
		length = max(length, (utf8.RuneCountInString(text)+len(text))/2)
	}
	return length
}
