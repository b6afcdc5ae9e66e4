package files

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func idx(kind byte, shape []int, values any) string {
	b := []byte{0, 0, kind, byte(len(shape))}
	for _, n := range shape {
		b = binary.BigEndian.AppendUint32(b, uint32(n))
	}
	return string(must(binary.Append(b, binary.BigEndian, values)))
}

func npyFile(kind string, fortran bool, shape string, values any) string {
	var order binary.ByteOrder = binary.LittleEndian
	if kind[0] == '>' {
		order = binary.BigEndian
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", kind, map[bool]string{true: "True", false: "False"}[fortran], shape)
	b := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	return string(must(binary.Append(append(b, header...), order, values)))
}

func TestArrays(t *testing.T) {
	expected := [][]string{{"1", "2", "3", "4", "7"}, {"5", "6", "7", "8", "9"}}
	bytes := idx(0x08, []int{2, 2, 2}, []uint8{1, 2, 3, 4, 5, 6, 7, 8})
	labels := idx(0x08, []int{2}, []uint8{7, 9})
	for name, c := range map[string]struct {
		content, labels string
		shape           []int
	}{
		"IDX":           {bytes, labels, []int{2, 2}},
		"gzip":          {gzipped(bytes), gzipped(labels), []int{2, 2}},
		"IDX of floats": {idx(0x0e, []int{2, 4}, []float64{1, 2, 3, 4, 5, 6, 7, 8}), "7\n9\n", nil},
		"npy":           {npyFile("<f4", false, "2, 4", []float32{1, 2, 3, 4, 5, 6, 7, 8}), npyFile("<i8", false, "2,", []int64{7, 9}), nil},
		"big-endian":    {npyFile(">i2", false, "2, 4", []int16{1, 2, 3, 4, 5, 6, 7, 8}), "digit\n7\n9\n", nil},
		"Fortran":       {npyFile("|u1", true, "2, 2, 2", []uint8{1, 5, 3, 7, 2, 6, 4, 8}), npyFile("<U2", false, "2,", []rune("7\x009\x00")), []int{2, 2}},
	} {
		path, options := saved(t, c.content), Options{Labels: saved(t, c.labels)}
		table, err := Read(path, options)
		if err != nil || !reflect.DeepEqual(cells(table), expected) || !slices.Equal(table.Shape(), c.shape) || table.Names()[4] != LabelColumn {
			t.Errorf("%s: got %v, %v", name, table, err)
		}
	}
}

func TestLabelsMayBeATableWithNamedColumns(t *testing.T) {
	array := saved(t, idx(0x08, []int{3, 2}, []byte("abcdef")))
	table, err := Read(array, Options{Labels: saved(t, "state,weight\nidle,1\nrun,0.5\nidle,2\n"), LabelName: "state"})
	if err != nil {
		t.Fatal(err)
	}
	if expected := []string{"x0", "x1", "state", "weight"}; !slices.Equal(table.Names(), expected) {
		t.Fatalf("columns %q, expected %q", table.Names(), expected)
	}
	if weights, err := table.Columns()[3].Weights(); err != nil || len(weights) != 3 || weights[2] != 4*weights[1] {
		t.Errorf("weights %v, error %v", weights, err)
	}
	_, err = Read(array, Options{Labels: saved(t, "state,weight\nidle,1\nrun,0.5\n")})
	assertError(t, err, "3 rows of 2 values, counting any header; labels need one column, or one header above 3 rows")
	table = must(Read(array, Options{Labels: saved(t, "title\nstate;weight\nidle;1,000\nrun;0,500\nidle;2,000\n"), Skip: 1, Decimal: ','}))
	if weights := must(table.ReadWeights("weight")); !slices.Equal(weights, []float64{1, 0.5, 2}) {
		t.Errorf("with Skip and Decimal, the weights are %v", weights)
	}
}

func TestArrayStreamsWithItsLabels(t *testing.T) {
	const rows = 2*batchCells + 1
	values := make([]int32, rows)
	for i := range values {
		values[i] = int32(i)
	}
	path, count, tables := saved(t, idx(0x0c, []int{rows}, values)), 0, 0
	for table, err := range Stream(path, Options{Labels: path}) {
		if first := fmt.Sprint(count); err != nil || !slices.Equal(cells(table)[0], []string{first, first}) {
			t.Fatalf("at row %d: %v", count, err)
		}
		count, tables = count+table.Rows(), tables+1
	}
	if count != rows || tables != 3 {
		t.Errorf("%d rows in %d tables", count, tables)
	}
}

func TestArrayErrors(t *testing.T) {
	one := []uint8{1}
	good := npyFile("<f4", false, "2, 1", []float32{1, 2})
	for _, c := range [][2]string{
		{idx(0x08, []int{0, 3}, one), "no rows"},
		{idx(0x08, []int{1, 1 << 20, 1 << 20}, one), "a row may have 1 to 262144 cells"},
		{idx(0x08, []int{1 << 30, 28, 28}, one), "the limit is 16 GiB"},
		{idx(0x08, []int{-1}, one), "the limit"},
		{idx(0x08, []int{1 << 20, 28, 28}, one), "more than the file contains"},
		{gzipped(idx(0x08, []int{1 << 20, 28, 28}, one)), "more than the file contains"},
		{idx(0x08, []int{2}, one), "truncated"},
		{idx(0x08, []int{1}, []uint8{1, 2}), "contains more than the array"},
		{npyFile("|O", false, "1,", one), `type "O" cannot be read`},
		{"\x93NUMPY\x02\x00\xff\xff\xff\x7f", "more than 65535 bytes"},
		{strings.Replace(good, "shape", "sizes", 1), "the .npy file is corrupt"},
	} {
		_, err := Read(saved(t, c[0]), Options{})
		assertError(t, err, c[1])
	}
	for end := len("\x93NUM"); end < len(good); end++ {
		_, err := Read(saved(t, good[:end]), Options{})
		assertError(t, err, "t.csv: ")
	}
	for labels, expected := range map[string]string{"1\n2\n3\n": "has 3 labels", "a\nb\na\n": "has 3 labels", "1,0\n0,1\n": "labels need one"} {
		_, err := Read(saved(t, good), Options{Labels: saved(t, labels)})
		assertError(t, err, expected)
	}

	w := piped(t)
	w.WriteString(idx(0x08, []int{1 << 24, 28, 28}, one))
	w.Close()
	_, err := Read("-", Options{})
	assertError(t, err, "standard input: the array is truncated")
}
