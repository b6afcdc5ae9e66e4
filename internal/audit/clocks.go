package audit

import (
	"math"
	"slices"
)

// A sequence is an input that counts rows or time, with the evidence on what else it may be.
type sequence struct {
	*input
	kind  sequenceKind
	clock clock

	isRelated       bool // to the target
	isOnlyPredictor bool
	hasClassRuns    bool // the classes come in a few long runs, as in a recording or a sorted file
	sortsTarget     bool
	ordersOthers    bool // other inputs are alike in neighbouring rows
	ordersSignals   bool // and they change gradually
	ordersWalks     bool // some of them are random walks
	isTargetWalk    bool
	restarts        bool // it goes back to its start, as with each recording
}

// dropSequences removes the inputs that count rows or time, since new rows lie beyond their range.
// It returns the columns that may give the rows' order in time.
func (a *Table) dropSequences() (clocks []clock) {
	var sequences []*sequence
	isSequence := map[*input]bool{}
	for _, in := range a.inputs {
		if kind := a.classifySequence(in); kind != notSequence {
			sequences, isSequence[in] = append(sequences, &sequence{input: in, kind: kind}), true
		}
	}
	if len(sequences) == 0 || len(sequences) > maxComparedInputs {
		return nil // so many progressions are the table's content
	}
	others := a.selectInputs(4*maxComparedInputs, func(in *input) bool { return !isSequence[in] })
	otherAssociation, isAlone := a.findMaxAssociation(others), len(a.inputs) == 1
	for _, s := range sequences {
		a.gatherEvidence(s, others, otherAssociation)
		if !a.isPredictor(s) && a.drop(s.input, s.kind.describe()) {
			s.clock.isTime = s.kind != serialNumber && s.kind != rowCounter
			clocks = append(clocks, s.clock)
			continue
		}
		// A column that stays is still split by, where new rows may well lie beyond its range.
		isBesideOthers := s.kind == rowCounter && !s.isOnlyPredictor && !durationName.MatchString(normalizeName(s.Name))
		if s.clock.isTime = s.isTargetWalk || s.ordersWalks || !isAlone && (s.kind == timestamps || isBesideOthers); s.clock.isTime {
			clocks = append(clocks, s.clock)
		}
		if isCount := s.kind != regularGrid && s.kind != sortedValues; a.canDrop(s.input) && (isCount || s.hasClassRuns || s.ordersSignals) {
			a.keptSequences = append(a.keptSequences, s.input)
		}
	}
	return clocks
}

// warnOfKeptSequences names the inputs that may count rows or time, unless a later test dropped them.
func (a *Table) warnOfKeptSequences() {
	for _, in := range a.keptSequences {
		if slices.Contains(a.inputs, in) {
			a.warnf("column %q is kept as a numeric input; if it is a row number or a clock, set FitOptions.TimeColumn to its name", in.Name)
		}
	}
}

func (k sequenceKind) describe() string {
	switch k {
	case serialNumber:
		return "it looks like a serial number"
	case rowCounter:
		return "it is a row number"
	}
	return "it looks like a clock"
}

// gatherEvidence fills in s, given the ordinary inputs and their highest association with the target.
func (a *Table) gatherEvidence(s *sequence, others []*input, otherAssociation float64) {
	get := func(row int32) float64 { return a.getValue(s.input, row) }
	s.clock = clock{name: s.Name, get: get}
	if steps := countSteps(a.rows, get); s.kind == timestamps && steps.isNearlyMonotone() && !isTimestampRange(s.Field) {
		direction := math.Copysign(1, float64(steps.rises-steps.falls))
		for i := 1; i < len(a.rows) && !s.restarts; i++ {
			s.restarts = direction*(get(a.rows[i-1])-get(a.rows[i])) > (s.Max-s.Min)/4
		}
		if s.restarts {
			s.clock.get = func(row int32) float64 { return direction * float64(row) }
		}
	}
	order := sortRows(a.rows, s.clock.get)
	near, random, target := pairAtLag(order, 1), a.pairAtRandom(), a.newTargetVariable()
	association, noise := a.measureAssociation(s.input), a.computeNoiseLevel()
	s.isRelated = association >= min(noise, 0.5)
	s.isOnlyPredictor = s.isRelated && otherAssociation < max(0.15*association, noise/2)
	s.hasClassRuns = a.classCount > 0 && target.computeCorrelation(near, random) >= 0.9
	s.sortsTarget = a.classCount == 0 && countSteps(order, target.get).isMonotone()
	s.isTargetWalk = a.isRandomWalk(target, order)
	s.ordersSignals = a.measureSerialDependence(order) >= minSerialDependence
	for _, in := range others[:min(len(others), maxComparedInputs)] {
		v := a.newVariable(in)
		s.ordersOthers = s.ordersOthers || v.computeCorrelation(near, random) > noise
		s.ordersWalks = s.ordersWalks || s.ordersSignals && a.isRandomWalk(v, order)
	}
}

// isPredictor reports whether a sequence is better read as a quantity that the target depends on.
func (a *Table) isPredictor(s *sequence) bool {
	name := normalizeName(s.Name)
	isDuration := durationName.MatchString(name)
	switch {
	case s.kind == sortedValues:
		// A column with many ties, such as a year, recurs in new rows.
		isRecording := s.ordersWalks || s.hasClassRuns && !s.isOnlyPredictor && a.risesSteadily(s.input)
		return !isRecording || !a.isDistinct(s.input)
	case idName.MatchString(name) && !isDuration:
		return false
	case s.kind == regularGrid:
		return !s.ordersWalks && (s.isOnlyPredictor || !s.hasClassRuns)
	case !s.isRelated || s.ordersSignals && !s.restarts:
		return false
	case s.kind == timestamps:
		// A trend that no other input follows is lost without the clock.
		return !s.hasClassRuns && !s.isTargetWalk && (!s.ordersOthers || s.restarts && a.classCount == 0)
	case s.hasClassRuns:
		return isDuration && s.isOnlyPredictor
	case s.kind == serialNumber:
		return isDuration || s.isOnlyPredictor && a.classCount == 0 && s.Min < 1000
	}
	return s.isOnlyPredictor || !s.sortsTarget && (isDuration || !s.ordersOthers)
}
