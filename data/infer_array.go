package data

import (
	"iter"
	"math"
	"slices"
)

// inferArray gives all cells one coding, whose zero is their minimum.
func inferArray(t *Table, roles map[*Column]role, used iter.Seq[int], clamp bool) (*Schema, []string, error) {
	cells := t.columns[:t.unnamed]
	for i, c := range t.columns {
		if i < len(cells) && roles[c] != inferred && roles[c] != asNumbers {
			return nil, nil, c.errorf(-1, "it is a cell of an array, which cannot be left out, categorical or the target; set files.Options.Labels")
		}
		if i >= len(cells) && roles[c] != ignored {
			return nil, nil, c.errorf(-1, "it is beside an array, so it must be the target or be in FitOptions.Ignore")
		}
	}
	views := make([]view, len(cells))
	for i, c := range cells {
		var err error
		if views[i], err = c.numbers(""); err != nil {
			return nil, nil, err
		}
	}
	missing := make([]bool, len(cells))
	numbers := func(yield func(float64) bool) {
		for row := range used {
			for i := range views {
				if x := views[i].at(row); math.IsNaN(x) {
					missing[i] = true
				} else if !yield(x) {
					return
				}
			}
		}
	}
	if t.bytes != nil {
		numbers = subsampleBytes(t.bytes, len(cells), used)
	}
	f := fitNumericField(numbers, clamp)
	if !(f.Min < f.Max) {
		return nil, nil, t.Errorf("nothing to learn from: every cell of the array is the same")
	}
	f.Offset = f.coarse(f.Min, 8, math.Floor)
	schema := &Schema{Shape: t.Shape(), Missing: t.missing}
	for i, c := range cells {
		f.Name, f.Flag = c.name, missing[i]
		schema.Fields = append(schema.Fields, f)
	}
	isClamped := func(row int) bool {
		return slices.ContainsFunc(views, func(v view) bool { return f.isOutlier(v.at(row)) })
	}
	if warning := describeOutliers(&f, cells[0], numbers, isClamped, used); warning != "" {
		return schema, []string{"the array " + warning}, nil
	}
	return schema, nil, nil
}

// subsampleBytes stands for the bytes in some rows with far fewer: the same values, in the same proportions.
func subsampleBytes(bytes []uint8, width int, rows iter.Seq[int]) func(func(float64) bool) {
	// Most cells of an image are alike, and one counter would wait for itself.
	var lanes [8][256]int
	for row := range rows {
		for i, b := range bytes[row*width:][:width] {
			lanes[i&7][b]++
		}
	}
	var counts [256]int
	for i := range 8 * 256 {
		counts[i%256] += lanes[i/256][i%256]
	}
	step := len(bytes)/medianSample + 1
	return func(yield func(float64) bool) {
		for b, count := range counts {
			for ; count > 0; count -= step {
				if !yield(float64(b)) {
					return
				}
			}
		}
	}
}
