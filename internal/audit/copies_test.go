package audit

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/data"
)

func TestCountSharedRowsOfAWideTable(t *testing.T) {
	const rowCount, width = 100, 200
	rng, cells := rand.New(rand.NewPCG(1, 2)), make([]uint8, 2*rowCount*width)
	for i := range cells {
		cells[i] = uint8(rng.IntN(256))
	}
	training := cells[:rowCount*width]
	schema, _, err := data.Infer(data.FromArray(training, width), data.InferOptions{})
	if err != nil {
		t.Fatal(err)
	}
	bind := func(cells []uint8) *data.Rows {
		rows, err := schema.Bind(data.FromArray(cells, width))
		if err != nil {
			t.Fatal(err)
		}
		return rows
	}
	nearCopies := slices.Clone(training)
	for row := range rowCount {
		nearCopies[row*width]++
	}
	for name, c := range map[string]struct {
		validation []uint8
		expected   int
	}{"new rows": {cells[rowCount*width:], 0}, "near copies": {nearCopies, 0}, "30 copies": {cells[70*width:][:rowCount*width], 30}} {
		if actual := CountSharedRows(bind(training), bind(c.validation)); actual != c.expected {
			t.Errorf("%s: got %d, expected %d", name, actual, c.expected)
		}
	}
}
