package audit

import (
	"cmp"
	"slices"

	"github.com/mmp/mmp/data"
)

// An entity is a column that says which customer, patient or recording a row belongs to.
type entity struct {
	name   string
	labels []int32 // by row
}

// minEntityCount is the fewest entities that can fill the folds of a validation.
const minEntityCount = 5

// A levelProfile describes how a column's levels group the sampled rows.
type levelProfile struct {
	levelCount   int
	rowsPerLevel float64
	isContiguous bool

	// The correlation, within a level, of the target, and the median one of the other inputs.
	targetCorrelation, inputCorrelation float64
}

// dropEntities removes the inputs that identify entities, and returns every column that does.
func (a *Table) dropEntities() (entities []entity) {
	add := func(c *data.Column) {
		if labels, _, err := c.Groups(); err == nil {
			// Rows with no id have nothing in common.
			firstRows := map[int32]int32{}
			for row, label := range labels {
				if _, ok := firstRows[label]; !ok || data.IsMissing(c.Text(row)) {
					firstRows[label] = int32(row)
				}
				labels[row] = firstRows[label]
			}
			entities = append(entities, entity{c.Name(), labels})
		}
	}
	for _, c := range a.listUnusedColumns() {
		if name := normalizeName(c.Name()); !timestampName.MatchString(name) && parseDates(c, a.sample) == nil {
			if a.rateEntity(name, a.profileLevels(name, nil, newTextCoder(c))) >= possibleEntity {
				add(c)
			}
		}
	}

	// A column that may be a real input, such as a material or an income, stays one. It groups the rows
	// only if there is no id.
	var fallback *input
	for _, in := range a.inputs {
		if in.Kind == data.Numeric && !a.hasOnlyIntegers(in) {
			continue
		}
		name, getLevel := normalizeName(in.Name), func(row int32) float64 { return a.getValue(in, row) }
		if len(in.Categories) == data.MaxCategories {
			getLevel = newTextCoder(in.column)
		}
		p := a.profileLevels(name, in, getLevel)
		levelCount, rating := float64(p.levelCount), a.rateEntity(name, p)
		isFormattedAsID := isNamedLikeID(name) || in.Kind == data.Categorical ||
			levelCount >= 0.9*(in.Max-in.Min) || in.Min >= 1000 && 20*levelCount >= in.Max-in.Min
		// With a random split, new rows are drawn like these, and so share their ids.
		recurs := a.options.Split == SplitRandom && p.rowsPerLevel >= 2 && !entityName.MatchString(name)
		switch {
		case rating == certainEntity && isFormattedAsID && !recurs && a.drop(in, "it looks like the id of an entity that new rows will not share"):
			add(in.column)
		case rating >= possibleEntity:
			fallback = cmp.Or(fallback, in)
		case p.levelCount >= 20 && (isNamedLikeID(name) && p.targetCorrelation >= 0.3 || p.targetCorrelation >= 0.97) && a.canDrop(in):
			a.warnf("column %q is kept as an input, which assumes that new rows have the same values; if they will have new ones, set FitOptions.Group to its name", in.Name)
		}
	}
	if entities == nil && fallback != nil && len(a.inputs) > 1 {
		add(fallback.column)
	}
	return entities
}

// newTextCoder returns a function that numbers the texts of a column as it meets them.
func newTextCoder(c *data.Column) func(row int32) float64 {
	codes := map[string]int{}
	return func(row int32) float64 {
		text := c.Text(int(row))
		if _, ok := codes[text]; !ok {
			codes[text] = len(codes)
		}
		return float64(codes[text])
	}
}

// An entityRating says how sure it is that a column identifies entities.
type entityRating int

const (
	notEntity      entityRating = iota
	possibleEntity              // it groups the rows, but may be a real input
	certainEntity
)

// rateEntity weighs a column's normalized name against how alike the rows of each level are.
func (a *Table) rateEntity(name string, p levelProfile) entityRating {
	hasID, isAsset := idName.MatchString(name), assetName.MatchString(name)
	isClassConstant := a.classCount > 0 && p.targetCorrelation >= 0.97 && p.levelCount >= 3*a.classCount
	isNumerous := p.levelCount >= 30 && p.rowsPerLevel <= 20
	hasFingerprint := p.inputCorrelation >= 0.25
	switch {
	case p.levelCount < minEntityCount || p.rowsPerLevel == 1:
		return notEntity
	case entityName.MatchString(name) && (hasID || p.levelCount >= 20 || hasFingerprint || isClassConstant),
		hasID && p.rowsPerLevel < 2 && !countName.MatchString(name):
		return certainEntity
	case lookupName.MatchString(name):
		return notEntity
	case isClassConstant && (hasFingerprint || isAsset || hasID && (isNumerous || p.isContiguous)),
		isNumerous && (hasID || isAsset) && hasFingerprint,
		isNumerous && p.inputCorrelation >= 0.8 && p.targetCorrelation >= 0.3:
		return certainEntity
	case isClassConstant && (p.isContiguous || isNumerous && p.rowsPerLevel <= 10),
		hasID && isNumerous && p.rowsPerLevel <= 10 && p.targetCorrelation >= 0.2,
		p.targetCorrelation >= 0.3 && (p.inputCorrelation >= 0.5 && (p.levelCount >= 20 || p.isContiguous) || hasFingerprint && (hasID || isAsset)):
		return possibleEntity
	}
	return notEntity
}

// profileLevels profiles the levels that getLevel gives. They are those of in, unless that is nil.
func (a *Table) profileLevels(name string, in *input, getLevel func(row int32) float64) (p levelProfile) {
	order := sortRows(a.sample, getLevel)
	var levels [][]int32
	for rest := order; len(rest) > 0; {
		size := 1
		for size < len(rest) && getLevel(rest[size]) == getLevel(rest[0]) {
			size++
		}
		levels, rest = append(levels, rest[:size]), rest[size:]
	}
	p.levelCount, p.rowsPerLevel = len(levels), float64(len(order))/float64(len(levels))
	if p.levelCount < minEntityCount || p.rowsPerLevel == 1 {
		return p
	}
	s := countSteps(a.sample, getLevel)
	runCount := 1
	for i := range a.sample[1:] {
		if getLevel(a.sample[i]) != getLevel(a.sample[i+1]) {
			runCount++
		}
	}
	isQuantity := in != nil && in.Kind == data.Numeric
	p.isContiguous = 10*runCount <= 11*p.levelCount && p.rowsPerLevel >= 2 && !(isQuantity && s.isMonotone() && durationName.MatchString(name))

	// The baseline of a number is its next level, so that a quantity that the other columns merely
	// follow scores about 0.
	const pairCount = 256
	var within, between, sameClass []pair
	drawRow := func(rows []int32) int32 { return rows[a.random.IntN(len(rows))] }
	for attempt := 0; attempt < 16*pairCount && len(within) < pairCount; attempt++ {
		index := a.random.IntN(len(levels))
		first, second := drawRow(levels[index]), drawRow(levels[index])
		if first == second {
			continue
		}
		otherIndex := (index + 1 + a.random.IntN(len(levels)-1)) % len(levels)
		if isQuantity {
			if otherIndex = index + 1; otherIndex == len(levels) {
				otherIndex = index - 1
			}
		}
		other := pair{first, drawRow(levels[otherIndex])}
		within, between = append(within, pair{first, second}), append(between, other)
		if a.classCount == 0 || a.targets[other[0]] == a.targets[other[1]] {
			sameClass = append(sameClass, other)
		}
	}
	if len(slices.Compact(slices.SortedFunc(slices.Values(within), comparePairs))) < 2*minRowCount {
		return p
	}
	// A threshold on a quantity also gives a constant class within each level, but hardly ever a
	// change from one level to the next.
	target := a.newTargetVariable()
	if !isQuantity || target.computeCorrelation(between, a.pairAtRandom()[:pairCount]) < 0.6 {
		p.targetCorrelation = target.computeCorrelation(within, between)
	}
	if len(sameClass) < pairCount/8 {
		sameClass = between
	}
	if p.targetCorrelation < 0.2 && !isNamedLikeID(name) {
		return p // no rule of rateEntity could hold
	}
	others := a.selectInputs(maxComparedInputs, func(other *input) bool { return other != in })
	correlations := []float64{0}
	for i, other := range others {
		correlations = append(correlations[:i], a.newVariable(other).computeCorrelation(within, sameClass))
	}
	slices.Sort(correlations)
	p.inputCorrelation = correlations[(len(correlations)-1)/2]
	return p
}

func isNamedLikeID(name string) bool {
	return entityName.MatchString(name) || assetName.MatchString(name) || idName.MatchString(name)
}

func comparePairs(a, b pair) int { return slices.Compare(a[:], b[:]) }
