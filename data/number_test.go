package data

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	no, inf := math.NaN(), math.Inf(1)
	for text, expected := range map[string][3]float64{ // with a point, a comma, either
		"12": {12, 12, 12}, "-0": {0, 0, 0}, "+7": {7, 7, 7}, "−7": {-7, -7, -7}, "007": {7, 7, 7},
		"1.5": {1.5, no, 1.5}, "1,5": {no, 1.5, 1.5}, ".5": {.5, no, .5}, "5.": {5, no, 5},
		"1.234": {1.234, 1234, no}, "1,234": {1234, 1.234, no}, "0.234": {.234, no, .234},
		"1234.567": {1234.567, no, 1234.567}, "1,234.5": {1234.5, no, 1234.5}, "1.234,5": {no, 1234.5, 1234.5},
		"1,234,567": {1234567, no, 1234567}, "12,34,567": {1234567, no, 1234567},
		"1 234,5": {no, 1234.5, 1234.5}, "1\u202f234": {1234, 1234, 1234}, "1'234.5": {1234.5, no, 1234.5},
		"1e-30": {1e-30, 1e-30, 1e-30}, "1,5E+30": {no, 1.5e30, 1.5e30},
		"0.1234567890123456789": {0.1234567890123456789, no, 0.1234567890123456789},
		"inf":                   {inf, inf, inf}, "-Infinity": {-inf, -inf, -inf}, "1e999": {inf, inf, inf},
	} {
		for d, expected := range expected {
			got, ok := Decimal(d).Parse(text)
			if ok == math.IsNaN(expected) || !same(got, expected) {
				t.Errorf("Decimal(%d).Parse(%q) = %v, %v; expected %v", d, text, got, ok, expected)
			}
		}
	}
	for _, text := range []string{"", "-", ".", "-.", "NaN", "0x10", "1_000", "1e", "e5", "1.2.3", "1,23,4", "1 2", "--1", "12 €", "2024-01-02", "01.02.2024", "1,234 567"} {
		for d := range DecimalUnknown + 1 {
			if got, ok := d.Parse(text); ok {
				t.Errorf("Decimal(%d).Parse(%q) = %v", d, text, got)
			}
		}
	}
}

func same(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }

// FuzzParse holds Parse to strconv: it must read all decimal numbers that strconv does, and read
// nothing else but with separators removed. The two marks must mirror each other.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1", "-12.5", "1,234.5", "1 234", "1e-30", "123456789012345.6", "−inf", "0x1p2", "1_0"} {
		f.Add(seed)
	}
	bare := strings.NewReplacer(",", "", " ", "", "\u00a0", "", "\u202f", "", "'", "", "’", "", "−", "-", "∞", "inf")
	f.Fuzz(func(t *testing.T, text string) {
		checkBlockParse(t, text)
		got, ok := DecimalPoint.Parse(text)
		if x, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(x) && !strings.ContainsAny(text, "xX_") && !ok {
			t.Fatalf("%q is refused", text)
		}
		if !ok {
			return
		}
		if expected, _ := strconv.ParseFloat(bare.Replace(text), 64); got != expected {
			t.Fatalf("%q = %v, expected %v", text, got, expected)
		}
		if !strings.Contains(text, ",") {
			if mirrored, _ := DecimalComma.Parse(strings.ReplaceAll(text, ".", ",")); mirrored != got {
				t.Fatalf("%q = %v, but %v with a comma", text, got, mirrored)
			}
		}
	})
}

// checkBlockParse compares parseSpans with Parse, for a cell that digits surround.
func checkBlockParse(t *testing.T, text string) {
	for d := range DecimalUnknown + 1 {
		var actual [1]float64
		d.parseSpans(actual[:], "7"+text+"7"+blockPadding, []Span{{1, uint32(1 + len(text))}})
		if expected, _ := d.Parse(text); !same(actual[0], expected) || math.Signbit(actual[0]) && actual[0] == 0 {
			t.Fatalf("Decimal(%d): %q is %v in a block, expected %v", d, text, actual[0], expected)
		}
	}
}

func TestBlockParseMatchesParse(t *testing.T) {
	const alphabet = "0001234567899..,--+e/: \x00\xb0\xff"
	random := rand.New(rand.NewPCG(1, 2))
	for range 30_000 {
		text := make([]byte, random.IntN(10))
		for i := range text {
			text[i] = alphabet[random.IntN(1+random.IntN(len(alphabet)))]
		}
		checkBlockParse(t, strings.Repeat("-", random.IntN(2))+string(text))
	}
}

// The decimals that are nearest to the midpoint of two floats are the hardest to round.
func TestParseRoundsCorrectly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		x := math.Ldexp(1+random.Float64(), random.IntN(110)-45)
		midpoint := new(big.Float).SetPrec(64).SetFloat64(x)
		midpoint.Add(midpoint, big.NewFloat((math.Nextafter(x, math.Inf(1))-x)/2))
		for _, text := range []string{midpoint.Text('e', 18), midpoint.Text('g', 1+random.IntN(20)), strconv.FormatFloat(-x, 'f', -1, 64)} {
			expected, _ := strconv.ParseFloat(text, 64)
			if actual, _ := DecimalPoint.Parse(text); actual != expected {
				t.Fatalf("%s is %v, expected %v", text, actual, expected)
			}
		}
	}
}
