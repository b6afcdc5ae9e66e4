package onnx

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mmp/mmp/data"
)

// A graph can only compare whole strings, so the export lists the texts that stand for each category.

// missingTexts are those for which [data.IsMissing] is true.
var missingTexts = []string{"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", `\N`, "NaN", "nan", "NAN", "-nan", "null", "NULL", "Null"}

// mapSpellings returns the code of each text that the graph recognizes in a categorical column.
// The codes come from [data.Schema.Bind], so they are those that a prediction uses.
func mapSpellings(f data.Field, markers []string) (map[string]int, error) {
	names := slices.Concat(f.Categories, markers, missingTexts)
	texts := slices.Clone(names)
	for _, name := range names {
		texts = append(texts, listSpellings(name)...)
	}
	texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	f.Date = data.DateFeature{} // the graph takes the part of a date, not the date
	schema := data.Schema{Fields: []data.Field{f}, Missing: markers}
	rows, err := schema.Bind(data.NewTable(data.Strings(f.Name, texts)))
	if err != nil {
		return nil, err
	}
	codes := map[string]int{}
	for row, text := range texts {
		switch code := rows.Value(row, 0); {
		case data.IsMissing(text): // a category of a typed file can be named NA
			codes[text] = f.Code(text)
		case math.IsNaN(code):
			codes[text] = f.Code("")
		case code != data.Unknown:
			codes[text] = int(code)
		}
	}
	// The text readers trim cells, and other CSV readers keep the space beside a separator.
	for _, name := range names {
		for _, padded := range []string{" " + name, name + " "} {
			if _, exists := codes[padded]; !exists {
				codes[padded] = codes[name]
			}
		}
	}
	return codes, nil
}

// listSpellings returns the common other spellings of a text. Some may have another meaning, as a
// rounded number does.
func listSpellings(text string) []string {
	spellings := []string{norm.NFC.String(text), norm.NFD.String(text)}
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		for mask := range 1 << len(lower) {
			letters := []byte(lower)
			for i := range letters {
				letters[i] -= byte(mask>>i&1) * ('a' - 'A')
			}
			spellings = append(spellings, string(letters))
		}
	}
	for _, mark := range []data.Decimal{data.DecimalPoint, data.DecimalComma} {
		x, ok := mark.Parse(text)
		if !ok {
			continue
		}
		plain := strconv.FormatFloat(x, 'f', -1, 64)
		spellings = append(spellings, plain, "+"+plain, strconv.FormatFloat(x, 'e', -1, 64), fmt.Sprintf("%e", x))
		for digits := 1; digits <= 6; digits++ {
			spellings = append(spellings, strconv.FormatFloat(x, 'f', digits, 64), fmt.Sprintf("%0*.0f", digits, x))
		}
		break
	}
	return spellings
}
