package main

import (
	"slices"
	"strings"
	"testing"
)

func TestParseOrder(t *testing.T) {
	for text, expected := range map[string][]string{
		`grade=A,B,C`:         {"grade", "A", "B", "C"},
		`a,b=<=5,>5`:          {"a,b", "<=5", ">5"},
		`a\=b=1\,5,x\\,\é, y`: {"a=b", "1,5", `x\`, "é", " y"},
		`grade=`:              {"grade", ""},
		`grade`:               nil,
		`grade\=A,B`:          nil,
		`grade=A,B\`:          nil,
	} {
		column, categories, err := parseOrder(text)
		if (err != nil) != (expected == nil) || err == nil && !slices.Equal(append([]string{column}, categories...), expected) {
			t.Errorf("parseOrder(%q) = %q, %q, %v; expected %q", text, column, categories, err, expected)
		}
	}
}

func FuzzParseOrder(f *testing.F) {
	f.Add("grade=A,B", "C")
	f.Add(`a\=b=\,,\\`, "\xff=\\")
	escape := strings.NewReplacer(`\`, `\\`, ",", `\,`, "=", `\=`).Replace
	assertRoundTrip := func(t *testing.T, column string, categories []string) {
		var escaped []string
		for _, category := range categories {
			escaped = append(escaped, escape(category))
		}
		text := escape(column) + "=" + strings.Join(escaped, ",")
		if actualColumn, actual, err := parseOrder(text); err != nil || actualColumn != column || !slices.Equal(actual, categories) {
			t.Errorf("parseOrder(%q) = %q, %q, %v; expected %q, %q", text, actualColumn, actual, err, column, categories)
		}
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		assertRoundTrip(t, a, []string{b, a, b})
		if column, categories, err := parseOrder(a); err == nil {
			assertRoundTrip(t, column, categories)
		}
	})
}
