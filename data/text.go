package data

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Printable returns s with control characters, direction overrides and invalid bytes written as
// Go escapes, so that text from a file cannot drive the terminal that shows it.
func Printable(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == utf8.RuneError && size == 1 {
			escaped := strconv.QuoteToASCII(s[:size])
			b.WriteString(escaped[1 : len(escaped)-1])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// quote shows a cell or a name in a message, on one line and at a readable length.
func quote(s string) string {
	const maxCount = 60
	if utf8.RuneCountInString(s) > maxCount {
		s = string([]rune(s)[:maxCount]) + "…"
	}
	return strconv.Quote(s)
}

// IsMissing reports whether a cell's text stands for a missing value. "None", "na" and "-" do
// not, because they are also ordinary labels.
func IsMissing(text string) bool {
	switch text {
	case "", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", `\N`,
		"NaN", "nan", "NAN", "-nan", "null", "NULL", "Null":
		return true
	}
	return false
}

// labelKey returns the same string for all spellings of one category or class, and "" for a
// missing one. Numbers are compared by value only if byValue is set: among codes such as V45,
// 250.1 and 250.10 differ.
func labelKey(text string, mark Decimal, byValue bool) string {
	switch {
	case IsMissing(text):
		return ""
	case byValue && !isLongInteger(text):
		if x, ok := mark.Parse(text); ok {
			return formatNumber(x)
		}
	}
	return normalizeLabel(text)
}

// normalizeLabel returns text in Unicode normal form C, and a boolean in lower case.
func normalizeLabel(text string) string {
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		return strings.ToLower(text)
	}
	return norm.NFC.String(text)
}

// isLongInteger reports whether text is an integer that a float64 may not hold, as long ids are.
func isLongInteger(text string) bool {
	return len(text) > 15 && allDigits(strings.TrimPrefix(text, "-"))
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i]-'0' > 9 {
			return false
		}
	}
	return true
}

// formatNumber writes x as a person would, and a missing value as "".
func formatNumber(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return ""
	case x == 0:
		return "0"
	case size < 1e-6 || size >= 1e21:
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// formatRange returns "LOWER to UPPER" for a message. Integers are exact. Fractions have six
// significant digits, or as many as resolve a thousandth of the range.
func formatRange(lower, upper float64) string {
	digitCount := 6
	if lower < upper {
		digitCount = max(digitCount, 5+int(math.Log10(max(-lower, upper)/(upper-lower))))
	}
	formatBound := func(x float64) string {
		if x != math.Trunc(x) {
			x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digitCount, 64), 64)
		}
		return formatNumber(x)
	}
	return formatBound(lower) + " to " + formatBound(upper)
}

// codebook finds a label's code by its exact spelling, or else by its key.
type codebook struct {
	exact, keyed    map[string]int
	matchesTextOnly bool // numbers are not compared by value
}

func newCodebook(labels []string) codebook {
	b := newExactCodebook(labels)
	b.addKeys(labels)
	return b
}

// newExactCodebook returns a codebook that matches only exact spellings until addKeys is called.
func newExactCodebook(labels []string) codebook {
	b := codebook{exact: make(map[string]int, len(labels))}
	for code, label := range labels {
		b.exact[label] = code
	}
	return b
}

// addKeys adds the key of each label, unless it has been called before.
func (b *codebook) addKeys(labels []string) {
	if b.keyed != nil {
		return
	}
	b.keyed = make(map[string]int, len(labels))
	for code, label := range labels {
		// The training file may have had either decimal mark.
		b.keyed[labelKey(label, DecimalUnknown, true)] = code
		b.keyed[labelKey(label, DecimalPoint, true)] = code
	}
	delete(b.keyed, "") // the key of every missing marker, so that null would match a label NA
}

// computeRawValue returns the code of text, or NaN if text is "". If hasMarkers is set, a missing
// marker such as NA that is not a label gives NaN too.
func (b codebook) computeRawValue(text string, mark Decimal, hasMarkers bool) float64 {
	code := b.code(text, mark)
	if text == "" || code == Unknown && hasMarkers && IsMissing(text) {
		return math.NaN()
	}
	return float64(code)
}

func (b codebook) code(text string, mark Decimal) int {
	if code, ok := b.exact[text]; ok {
		return code
	}
	if b.matchesTextOnly {
		if _, isNumber := mark.Parse(text); isNumber {
			return Unknown
		}
	}
	if code, ok := b.keyed[labelKey(text, mark, true)]; ok {
		return code
	}
	return Unknown
}
