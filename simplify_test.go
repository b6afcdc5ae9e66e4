package mmp_test

import (
	"fmt"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testmodel"
)

func TestSimplifyNeverGrowsAModel(t *testing.T) {
	countBytes := func(m *mmp.Model) int { return must(m.Integer()).Program().Bytes() }
	growthCount, reductionCount := 0, 0
	for _, shape := range []string{"ternary", "type2", "type3"} {
		for seed := range uint64(40) {
			fixture := testmodel.GetFamily(shape).New(seed)
			m := &mmp.Model{Schema: fixture.Schema, Network: fixture.Network}
			if countBytes(m.WithNetwork(m.Network.Simplify())) > countBytes(m) {
				growthCount++
			}
			for _, table := range []*data.Table{nil, newRawTable(m.Schema, fixture.Rows(100))} {
				simple, everywhere, err := m.Simplify(mmp.SimplifyOptions{On: table})
				if err != nil || table == nil && !everywhere {
					t.Fatalf("%s, seed %d: everywhere is %v, error %v", shape, seed, everywhere, err)
				}
				before, after := m.Network.Count().Weights, simple.Network.Count().Weights
				if after > before || countBytes(simple) > countBytes(m) {
					t.Errorf("%s, seed %d: %d weights in %d bytes became %d in %d", shape, seed, before, countBytes(m), after, countBytes(simple))
				}
				if countBytes(simple) < countBytes(m) {
					reductionCount++
				}
			}
		}
	}
	if growthCount == 0 || reductionCount == 0 {
		t.Errorf("Network.Simplify grew %d programs and Model.Simplify reduced %d, expected some of each", growthCount, reductionCount)
	}
}

// newRawTable returns the table for raw rows, in which a category is its code.
func newRawTable(schema *data.Schema, rows [][]float64) *data.Table {
	var columns []*data.Column
	for index, field := range schema.Fields {
		cells := make([]string, len(rows))
		for row := range rows {
			if x := rows[row][index]; field.Kind == data.Numeric {
				cells[row] = fmt.Sprint(x)
			} else if x >= 0 {
				cells[row] = field.Categories[int(x)]
			}
		}
		columns = append(columns, data.Strings(field.Name, cells))
	}
	return data.NewTable(columns...)
}
