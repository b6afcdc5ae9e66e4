package codegen

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// IsInt64 reports whether x and −x are values of int64.
func IsInt64(x float64) bool { return x == math.Trunc(x) && math.Abs(x) < 1<<63 }

// FormatLiteral returns a C constant for a finite x, which is an integer constant if possible.
func FormatLiteral(x float64) string {
	if IsInt64(x) {
		return strconv.FormatInt(int64(x), 10)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

// FormatString returns a C string literal for the bytes of text, in any source character set.
func FormatString(text string) string {
	literal := []byte{'"'}
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || strings.IndexByte(`"\?`, b) >= 0 {
			literal = fmt.Appendf(literal, `\%03o`, b)
		} else {
			literal = append(literal, b)
		}
	}
	return string(append(literal, '"'))
}

// quote returns text in a form that cannot start or end a comment, or contain a trigraph.
func quote(text string) string {
	var escaped strings.Builder
	previous := rune(0)
	for _, r := range strconv.Quote(text) {
		if previous == '*' && r == '/' || previous == '/' && r == '*' || previous == '?' && r == '?' {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
		previous = r
	}
	return escaped.String()
}

// A symbolTable is the set of identifiers in use.
type symbolTable map[string]bool

var notAlphanumeric = regexp.MustCompile(`[^A-Z0-9]+`)

// declare returns a new identifier: prefix, and then the letters and digits of text. The index
// replaces a text that has none, and is appended to resolve a collision.
func (symbols symbolTable) declare(prefix, text string, index int) string {
	stem := notAlphanumeric.ReplaceAllString(strings.ToUpper(text), "_")
	if stem = strings.Trim(stem[:min(len(stem), 40)], "_"); stem == "" {
		stem = strconv.Itoa(index)
	}
	name := prefix + stem
	for symbols[name] {
		name += "_" + strconv.Itoa(index)
	}
	symbols[name] = true
	return name
}
