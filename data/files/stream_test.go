package files

import (
	"fmt"
	"iter"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/mmp/mmp/data"
)

func TestStreamIsBoundedAndVerbatim(t *testing.T) {
	const rows = batchCells
	var text strings.Builder
	text.WriteString("id,n\n")
	for row := range rows {
		fmt.Fprintf(&text, "%07d,1.50\n", row)
	}
	path, count := saved(t, text.String()+"ragged\n"), 0
	for table, err := range Stream(path, Options{}) {
		if err != nil {
			assertError(t, err, fmt.Sprintf(":%d: ", rows+2))
			count = -count
			continue
		}
		if got := cells(table)[1]; table.Rows() > batchCells/2 || got[0] != fmt.Sprintf("%07d", count+1) || got[1] != "1.50" {
			t.Errorf("%d rows, the second %q", table.Rows(), got)
		}
		count += table.Rows()
	}
	if count != -rows {
		t.Errorf("%d rows before the error, expected %d", -count, rows)
	}
	for range Stream(path, Options{}) {
		break // the runtime panics if Stream yields again
	}
}

// piped makes standard input a pipe, and returns its other end.
func piped(t *testing.T) *os.File {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	stdin := os.Stdin
	os.Stdin = r
	t.Cleanup(func() {
		os.Stdin = stdin
		r.Close()
		w.Close()
	})
	return w
}

// A stream that waited for more than it was given would hang this test.
func TestStreamFollowsAPipe(t *testing.T) {
	for _, c := range []struct {
		options  Options
		writes   []string
		expected [][]string
	}{
		{Options{}, []string{"Title\na;b\n1;x\n", "2;\"y\nz\"\r\n3;", "w\n"}, [][]string{{"1", "x"}, {"2", "y\nz"}, {"3", "w"}}},
		{Options{NoHeader: true}, []string{"1\n", "2\n"}, [][]string{{"1"}, {"2"}}},
	} {
		w := piped(t)
		next, stop := iter.Pull2(Stream("-", c.options))
		for i, text := range c.writes {
			w.WriteString(text)
			table, err, _ := next()
			if err != nil || !reflect.DeepEqual(cells(table), c.expected[i:i+1]) {
				t.Fatalf("after %q: %v, %v", text, table, err)
			}
		}
		w.Close()
		if _, err, more := next(); more {
			t.Errorf("more after the end: %v", err)
		}
		stop()
	}
}

// FuzzRead feeds text, IDX and .npy headers, gzipped or not, to both ways of reading. They must
// agree, and whatever they accept must give a valid schema that fits it, or an error of one line.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		clean, gzipped(clean), "sep=;\r\nTitle\r\n\r\n;a;b;\r\n0;1,5; \"x\" ;\r\n1;1.234,5;NA;\r\n", "\xff\xfea\x00\n\x001\x00",
		"a,a\n1,5\n1,7\n", "d\tid\n2024-01-02\t1\n1/2/24\t1e308\n", idx(0x08, []int{2, 2, 1}, []uint8{1, 2, 3, 4}),
		idx(0x0d, []int{2}, []float32{1, 2}), npyFile("<f8", true, "2, 1", []float64{1, 2}), npyFile("<U1", false, "2,", []rune("ab")),
		"# run\n# x y\n1 2\n3 4\n", "\"x\" \"y\"\n\"1\" 2 3\n\"2\" 4 5\n", "a\tb\n5\" c\t1\n\"d\t2\n3\t1-\n4\n",
	} {
		f.Add([]byte(seed), false)
		f.Add([]byte(seed), true)
	}
	path := saved(f, "")
	f.Fuzz(func(t *testing.T, content []byte, noHeader bool) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		options := Options{NoHeader: noHeader, SkipBadLines: len(content)%2 == 1, KeepEmptyRows: len(content)%3 == 1}
		table, err := Read(path, options)
		if err != nil {
			assertError(t, err, path)
			return
		}
		rows := 0
		for part, err := range Stream(path, options) {
			if err != nil || !reflect.DeepEqual(part.Names(), table.Names()) {
				t.Fatalf("the stream differs: %v", err)
			}
			rows += part.Rows()
		}
		if rows != table.Rows() {
			t.Fatalf("%d rows streamed, %d read", rows, table.Rows())
		}
		if target, err := data.InferTarget(table, table.Names()[0], "", ""); err == nil {
			for row, y := range must(target.Values(table)) {
				if target.Classes != nil && y == data.Unknown {
					t.Fatalf("row %d is in none of %q", row, target.Classes)
				}
			}
		}
		schema, _, err := data.Infer(table, data.InferOptions{})
		if err != nil {
			assertError(t, err, path)
			return
		}
		if err := schema.Validate(); err != nil {
			t.Fatal(err)
		}
		bound, err := schema.Bind(table)
		if err != nil { // a column that is kept may share its name with one that is not
			assertError(t, err, "rename one")
			return
		}
		inputs := make([]float32, schema.Width())
		for row := range rows {
			bound.Encode(inputs, row)
			for _, x := range inputs {
				if !(x >= -data.Saturation && x <= data.Saturation) {
					t.Fatalf("row %d is %v", row, inputs)
				}
			}
		}
		var drift data.Drift
		if drift.Add(bound); drift.UnknownCategory+drift.NewlyMissing > 0 {
			t.Fatal(drift.Examples)
		}
	})
}

// BenchmarkRead times both ways from text to checked numbers and codes.
func BenchmarkRead(b *testing.B) {
	var text strings.Builder
	text.WriteString("a,b,c,d,e\n")
	for row := range 200_000 {
		x := math.Sin(float64(row))
		fmt.Fprintf(&text, "%.4f,%.2f,%d,%.6f,k%d\n", x, 1000*x, row%16, x*x, row%7)
	}
	path := saved(b, text.String())
	schema, _, _ := data.Infer(must(Read(path, Options{})), data.InferOptions{})
	b.Run("whole", func(b *testing.B) {
		b.SetBytes(int64(text.Len()))
		for b.Loop() {
			table := must(Read(path, Options{}))
			schema, _, _ := data.Infer(table, data.InferOptions{})
			must(schema.Bind(table))
		}
	})
	b.Run("stream", func(b *testing.B) {
		b.SetBytes(int64(text.Len()))
		for b.Loop() {
			for table, err := range Stream(path, Options{}) {
				must(schema.Bind(must(table, err)))
			}
		}
	})
}
