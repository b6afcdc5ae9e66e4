package verify

// A unitNoise bounds the difference between a unit of an integer program and that unit of its
// surrogate, for equal inputs.
type unitNoise struct {
	rounding   float64 // is added to the output
	truncation float64 // is added to a segment before its clamp

	isOnlyAtLimits bool // the rounding is that of a clamp's limits, so a value well within them has none
}

// getUnitNoise returns noise[unit], or no noise if the slice is nil.
func getUnitNoise(noise []unitNoise, unit int) unitNoise {
	if noise == nil {
		return unitNoise{}
	}
	return noise[unit]
}

// listRoundings returns the rounding of each unit as a float32 bound, with the padding of a [level].
func listRoundings(noise []unitNoise, unitCount int) []float32 {
	roundings := make([]float32, computeStride(unitCount))
	for i := range unitCount {
		roundings[i] = roundUp(getUnitNoise(noise, i).rounding)
	}
	return roundings
}

// computeBound returns the noise of segment s, whose value before its clamp is between a and b. tolerance bounds
// the float rounding errors of s. A segment that is clamped throughout truncates nothing.
func (n *unitNoise) computeBound(s *unitSegment, a, b, tolerance float64) float64 {
	if n.truncation == 0 {
		return n.rounding
	}
	if a > b {
		a, b = b, a
	}
	if margin := n.truncation + n.rounding + tolerance; s.clamp(a-margin) == s.clamp(b+margin) {
		return n.rounding
	}
	return n.rounding + n.truncation
}
