package search

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A screening ranks the encoded inputs by their association with the target on
// one set of training rows. Each fold has its own, so that its held-out rows
// have no part in the selection and the estimate stays unbiased.
type screening struct {
	ranking  []int32     // input indexes, the most associated first
	prefix   func() Rows // of the first inputs of ranking, for all rows
	encoders sync.Map    // encoderKey → func() *encoder
}

// loadOrCompute returns the value of key in cache, and calls compute at most once for each key.
func loadOrCompute[T any](cache *sync.Map, key any, compute func() T) T {
	once, _ := cache.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() T)()
}

// isScreened reports whether r leaves some of the dataset's inputs out.
func (d *dataset) isScreened(r *train.Recipe) bool {
	return 0 < r.Screen && r.Screen < d.width && r.From == ""
}

// getScreening returns the screening of trainingRows; nil stands for all rows.
func (d *dataset) getScreening(trainingRows []int32) *screening {
	type screeningKey string
	var key screeningKey
	if trainingRows == nil || slices.Equal(trainingRows, d.rows) {
		trainingRows = d.rows
	} else {
		key = screeningKey(fmt.Sprint(trainingRows))
	}
	return loadOrCompute(&d.encoders, key, func() *screening {
		s := &screening{ranking: d.rankInputs(trainingRows)}
		count := d.countCachedInputs()
		s.prefix = sync.OnceValue(func() Rows { return cacheRows(d.selectInputs(s.ranking[:count]), count, maxCachedCells) })
		return s
	})
}

// countCachedInputs returns how many of its first inputs a screening stores for every row.
func (d *dataset) countCachedInputs() int {
	return min(d.width, maxNarrowScreen, maxCachedCells/d.encoded.Len())
}

// fitScreenedEncoder fits an encoder to the first key.screen inputs of s.
func (d *dataset) fitScreenedEncoder(s *screening, key encoderKey) *encoder {
	indexes := s.ranking[:key.screen]
	var source Rows = d.selectInputs(indexes)
	if len(indexes) <= d.countCachedInputs() {
		source = s.prefix()
	}
	all := loadOrCompute(&d.encoders, "inputs", func() []preprocess.Input { return preprocess.ListInputs(d.Schema) })
	inputs, selection := make([]preprocess.Input, len(indexes)), make([][]nn.Entry, len(indexes))
	for i, j := range indexes {
		inputs[i], selection[i] = all[j], []nn.Entry{{Input: int(j), Weight: 1}}
	}
	e := d.fitEncoder(key, source, inputs)
	e.Front, e.screened = append([]nn.Operator{nn.Sparse(nn.Linear, d.width, selection)}, e.Front...), source
	return e
}

// rankInputs orders the inputs by a score test of their correlation with the target.
//
// An input counts as at least as significant as its whole field, since a category
// has too few rows to stand out where its column does. If the table is wide only
// because of fields with many categories, all other fields come first: the test
// misses an input that matters only in combination with another.
func (d *dataset) rankInputs(rows []int32) []int32 {
	statistics := d.computeChiSquares(rows)
	degrees, scores := float64(max(d.Classes-1, len(d.targets))), make([]float64, d.width)
	const maxNarrowFieldWidth, priority = 16, 1e12
	narrowInputCount := 0
	for _, f := range d.Schema.Fields {
		if f.Width() <= maxNarrowFieldWidth {
			narrowInputCount += f.Width()
		}
	}
	first := 0
	for _, f := range d.Schema.Fields {
		field, sum, varyingCount := statistics[first:first+f.Width()], 0.0, 0.0
		for _, statistic := range field {
			if statistic >= 0 {
				sum, varyingCount = sum+statistic, varyingCount+1
			}
		}
		offset := -math.Log(float64(len(field))) // Bonferroni's correction
		if len(field) <= maxNarrowFieldWidth && narrowInputCount <= maxNarrowScreen/2 {
			offset = priority
		}
		for i, statistic := range field {
			if scores[first+i] = math.Inf(-1); statistic >= 0 {
				z := max(computeZScore(statistic, degrees), computeZScore(sum, degrees*varyingCount))
				scores[first+i] = z*math.Abs(z)/2 + offset // about −log p
			}
		}
		first += len(field)
	}
	ranking := make([]int32, d.width)
	for j := range ranking {
		ranking[j] = int32(j)
	}
	slices.SortFunc(ranking, func(a, b int32) int {
		if scores[a] != scores[b] {
			return cmp.Compare(scores[b], scores[a])
		}
		return cmp.Or(cmp.Compare(statistics[b], statistics[a]), cmp.Compare(a, b))
	})
	return ranking
}

// computeZScore converts a χ² statistic to a standard normal one, by the
// Wilson–Hilferty approximation.
func computeZScore(statistic, degrees float64) float64 {
	variance := 2 / (9 * degrees)
	return (math.Cbrt(statistic/degrees) - 1 + variance) / math.Sqrt(variance)
}

// computeChiSquares returns n·R² for each input, or −1 if it is constant in
// rows. R² is the fraction of its variance that the classes, or a linear
// function of the target, explain, and n is the effective number of rows.
func (d *dataset) computeChiSquares(rows []int32) []float64 {
	var totalWeight, squaredWeights float64
	for _, row := range rows {
		w := float64(d.getWeight(row))
		totalWeight, squaredWeights = totalWeight+w, squaredWeights+w*w
	}

	// The inputs are projected on each regressor in turn: the indicator of a class,
	// which is 1 on its rows, or a centred target.
	groups := slices.Repeat([][]int32{rows}, d.outputCount)
	if d.Classes > 0 {
		groups = make([][]int32, d.Classes)
		for _, row := range rows {
			groups[d.getClass(row)] = append(groups[d.getClass(row)], row)
		}
	}
	type moments struct{ sum, squares, projection, explained float64 }
	inputs, encoded := make([]moments, d.width), make([]float32, d.width)
	for k, group := range groups {
		var norm, mean float64
		if d.Classes == 0 {
			values, weights := d.listTargets(k, rows)
			mean = stat.Mean(values, weights)
		}
		isNewRow := k == 0 || d.Classes > 0
		for _, row := range group {
			w, regressor := float64(d.getWeight(row)), 1.0
			if d.Classes == 0 {
				if regressor = float64(d.targets[k][row]) - mean; math.IsNaN(regressor) {
					regressor = 0
				}
			}
			norm += w * regressor * regressor
			d.encoded.Encode(encoded, int(row))
			for j, v := range encoded {
				if v == 0 {
					continue
				}
				m, x := &inputs[j], float64(v)
				if m.projection += w * x * regressor; isNewRow {
					m.sum, m.squares = m.sum+w*x, m.squares+w*x*x
				}
			}
		}
		for j := 0; j < len(inputs) && norm > 0; j++ {
			m := &inputs[j]
			m.explained, m.projection = m.explained+m.projection*m.projection/norm, 0
		}
	}

	statistics := make([]float64, d.width)
	for j, m := range inputs {
		meanSquares := m.sum * m.sum / totalWeight
		if d.Classes > 0 {
			m.explained -= meanSquares // the indicators also span the mean
		}
		const roundingError = 1e-10
		if statistics[j] = -1; m.squares-meanSquares > roundingError*m.squares {
			statistics[j] = totalWeight * totalWeight / squaredWeights * max(m.explained, 0) / (m.squares - meanSquares)
		}
	}
	return statistics
}
