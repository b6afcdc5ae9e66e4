package kernel

// A weightPass is an elementwise pass over a layer's weights. All of them give a thread
// the same range, so that it stays in one core's cache from step to step.
type weightPass struct {
	kind                       weightPassKind
	w, m, v, g                 []float32
	step                       AdamStep
	maxMagnitude, minMagnitude float32

	parts   int
	largest [maxPassParts]float32
}

type weightPassKind int

const (
	adamPass weightPassKind = iota
	roundPass
	maxAbsPass
)

const minPartWeights, maxPassParts = 1 << 14, 16

var weightPasses pool[weightPass]

// run returns the largest value that a maxAbsPass found.
func (s weightPass) run(threads int) float32 {
	if s.parts = 1; threads == 1 || len(s.w) < 2*minPartWeights {
		s.Do(0)
		return s.largest[0]
	}
	s.parts = min(CountThreads(threads), len(s.w)/minPartWeights, maxPassParts)
	s = runParallel(&weightPasses, threads, s.parts, s)
	return maxAbs(s.largest[:])
}

func (s *weightPass) Do(part int) {
	// Whole vectors, so that no weight moves between a vector loop and its tail.
	const lanes = 64
	from, to := Partition(parts(len(s.w), lanes), part, s.parts)
	from, to = from*lanes, min(to*lanes, len(s.w))
	switch w, t := s.w[from:to], &s.step; s.kind {
	case adamPass:
		adam(w, s.m[from:], s.v[from:], s.g[from:], t.Beta1, t.Beta2, t.Rate, t.Eps, t.Keep)
	case roundPass:
		roundPow2(w, s.g[from:], s.maxMagnitude, s.minMagnitude)
	case maxAbsPass:
		s.largest[part] = maxAbs(w)
	}
}
