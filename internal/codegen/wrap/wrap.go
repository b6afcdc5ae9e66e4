// Package wrap breaks the long lists of generated source code into lines.
package wrap

import (
	"fmt"
	"strings"
)

// FormatList formats values with commas between them, and inserts lineBreak to limit the length of lines.
func FormatList[T any](lineBreak, format string, values []T) string {
	const maxLineLength = 88
	var text strings.Builder
	column := 0
	for i, v := range values {
		item := fmt.Sprintf(format, v)
		switch {
		case i == 0:
		case column+len(item) > maxLineLength:
			text.WriteString("," + lineBreak)
			column = 0
		default:
			text.WriteString(", ")
		}
		text.WriteString(item)
		column += len(item) + 2
	}
	return text.String()
}
