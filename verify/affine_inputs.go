package verify

import "math"

// univariateForms computes the forms of the univariate units of a level directly from the box.
type univariateForms struct {
	units   []univariate
	limits  []clampLimits // of each unit
	written []int32       // the indexes of the coefficients that the last box set
}

// clampLimits says where a unit is clamped, as most segments are in most boxes.
type clampLimits struct {
	input, unit  int32
	below, above float32 // it is constant for inputs less than below, and for those greater than above
	constants    [2]constantTerm
}

// A constantTerm is what a level stores of a form, except its coefficients.
type constantTerm struct{ base, noise, magnitude float32 }

// addUnivariates adds the knots of the units that are not nil to their inputs, and returns those units.
func (f *affineForms) addUnivariates(units []*univariate) *univariateForms {
	s := &univariateForms{units: collectUnivariates(units)}
	for i := range s.units {
		u := &s.units[i]
		f.inputs[u.Input].addKnots(&u.Segment)
		s.limits = append(s.limits, u.findLimits())
	}
	return s
}

// addInputVariables resets the variables to those of the inputs that vary in the box.
func (f *affineForms) addInputVariables() {
	f.sourceRows, f.groupEnds = append(f.sourceRows[:0], 1), f.groupEnds[:0]
	for j := range f.inputs {
		p := &f.inputs[j]
		if p.vertices = p.vertices[:0]; f.lo[j] < f.hi[j] {
			p.findVertices(float64(f.lo[j]), float64(f.hi[j]))
			p.vertices = append(p.vertices, f.hi[j])
		}
		p.firstRow = f.addSource(len(p.vertices))
	}
}

func (u *univariate) findLimits() clampLimits {
	var inputs [2]float64
	for side, limit := range [2]float64{float64(u.Lo), float64(u.Hi)} {
		margin := 2 * (u.noise.truncation + u.noise.rounding + u.gamma*(math.Abs(limit)+u.offset))
		inputs[side] = (limit + float64(2*side-1)*margin - float64(u.Shift)) / float64(u.Scale)
	}
	if u.Scale < 0 {
		inputs[0], inputs[1] = inputs[1], inputs[0]
	}
	// A float32 beyond a rounded bound is beyond the bound.
	limits := clampLimits{input: int32(u.Input), unit: int32(u.unit), below: float32(inputs[0]), above: float32(inputs[1])}
	for side, x := range inputs {
		limits.constants[side], _ = u.computeConstantTerm(x, x)
	}
	return limits
}

// computeConstantTerm is for inputs from lo to hi. It also reports whether the unit varies.
func (u *univariate) computeConstantTerm(lo, hi float64) (_ constantTerm, isVarying bool) {
	a, b := u.scale(lo), u.scale(hi)
	first, last := u.clamp(a), u.clamp(b)
	magnitude := math.Abs(first)
	if math.Abs(last) > magnitude {
		magnitude = math.Abs(last)
	}
	rounding := u.gamma * (magnitude + u.offset)
	noise := roundUp(rounding + u.noise.computeBound(&u.unitSegment, a, b, rounding))
	return constantTerm{float32(first), noise, float32(math.Abs(first)+math.Abs(last-first)) + noise}, first != last
}

// setForms evaluates the units at the vertices of their inputs. Their coefficients in l must be 0.
func (s *univariateForms) setForms(f *affineForms, l *level) {
	s.written = s.written[:0]
	forms, errors, noise, magnitudes, isVarying := l.forms.Data, l.errors, l.noise, l.magnitudes, l.isVarying
	clear(isVarying)
	for i := range s.limits {
		limits := &s.limits[i]
		var c constantTerm
		switch lo, hi := f.lo[limits.input], f.hi[limits.input]; {
		case hi < limits.below:
			c = limits.constants[0]
		case lo > limits.above:
			c = limits.constants[1]
		default:
			u := &s.units[i]
			if c, isVarying[u.unit] = u.computeConstantTerm(float64(lo), float64(hi)); isVarying[u.unit] {
				s.setCoefficients(l, u, &f.inputs[u.Input], float64(lo))
			}
		}
		unit := limits.unit
		forms[unit], errors[unit], noise[unit], magnitudes[unit] = c.base, c.noise, c.noise, c.magnitude
	}
}

func (s *univariateForms) setCoefficients(l *level, u *univariate, p *polyline, lo float64) {
	base := u.clamp(u.scale(lo))
	for v, x := range p.vertices {
		if y := u.clamp(u.scale(float64(x))); y != base {
			index := (p.firstRow+v)*l.stride + u.unit
			l.forms.Data[index], s.written = float32(y-base), append(s.written, int32(index))
		}
	}
}

// setFirstLevel computes the forms of levels[0]. Few of its coefficients are nonzero, so it has
// a buffer of its own, in which it clears only those.
func (f *affineForms) setFirstLevel() {
	for _, index := range f.firstLevel.written {
		f.firstBuffer[index] = 0
	}
	f.allocateFormsIn(&f.firstBuffer, &f.levels[0])
	f.firstLevel.setForms(f, &f.levels[0])
}
