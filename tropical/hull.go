package tropical

import (
	"fmt"
	"math"
	"slices"
)

// A Hull is the set of all tropical combinations of some functions.
//
// Functions are given by their values at finitely many points, so each is a
// vector. The generators f₀, f₁, … are the rows of a matrix.
type Hull[T Float] struct {
	semiring   Semiring
	generators *Matrix[T]
}

// LowerHull returns the lower tropical convex hull of the rows of f: all
// functions minⱼ (aⱼ + fⱼ). It keeps f, and does not copy it.
func LowerHull[T Float](f *Matrix[T]) (*Hull[T], error) { return Min.hull(f) }

// UpperHull returns the upper tropical convex hull of the rows of f: all
// functions maxⱼ (bⱼ + fⱼ). It keeps f, and does not copy it.
func UpperHull[T Float](f *Matrix[T]) (*Hull[T], error) { return Max.hull(f) }

// UpperOfLowerHull returns the upper hull of the lower hull of the rows of f,
// which must be finite. It is what a Type II network can express when f holds
// the outputs of its linear layer.
//
// It has one generator for each point s: the least member of the lower hull
// that is 0 at s, which is minⱼ (fⱼ − fⱼ(s)).
func UpperOfLowerHull[T Float](f *Matrix[T]) (*Hull[T], error) {
	if index := slices.IndexFunc(f.Data, func(v T) bool { return !isFinite(v) }); index >= 0 {
		return nil, fmt.Errorf("tropical: f[%d][%d] is %v; it must be finite", index/f.Cols, index%f.Cols, f.Data[index])
	}
	lowered := NewMatrix[T](f.Cols, f.Rows, nil)
	for index, v := range f.Data {
		lowered.Set(index%f.Cols, index/f.Cols, -v)
	}
	cones, err := Min.times(lowered, f)
	if err != nil {
		return nil, err
	}
	return UpperHull(cones)
}

func (s Semiring) hull[T Float](f *Matrix[T]) (*Hull[T], error) {
	if err := s.checkElements("f", f); err != nil {
		return nil, err
	}
	return &Hull[T]{s, f}, nil
}

// Combine returns the member of the hull that has the given coefficients, one
// for each generator.
func (h *Hull[T]) Combine(coefficients []T) ([]T, error) {
	member, err := h.semiring.times(NewMatrix(1, len(coefficients), coefficients), h.generators)
	if err != nil {
		return nil, err
	}
	return member.Data, nil
}

// Residuate returns the coefficients of [Hull.Project]: each generator is moved
// until it touches g. In an upper hull they are
//
//	bⱼ = min over x of g(x) − fⱼ(x)
//
// and in a lower hull the same with max. A generator that is the semiring's
// zero everywhere gets that zero.
func (h *Hull[T]) Residuate(g []T) ([]T, error) {
	s, f := h.semiring, h.generators
	if len(g) != f.Cols {
		panic(fmt.Sprintf("tropical: len(g) is %d, but the hull has %d points", len(g), f.Cols))
	}
	if err := s.checkElements("g", NewMatrix(1, len(g), g)); err != nil {
		return nil, err
	}
	zero := s.Zero[T]()
	coefficients := slices.Repeat([]T{zero}, f.Rows)
	for j := range coefficients {
		bounded := false
		for x, v := range f.Row(j) {
			if v != zero && (!bounded || s.isBetter(coefficients[j], g[x]-v)) {
				coefficients[j], bounded = g[x]-v, true
			}
		}
	}
	return coefficients, nil
}

// Project returns the greatest member of an upper hull that stays at or below
// g, or the least member of a lower hull that stays at or above it.
func (h *Hull[T]) Project(g []T) ([]T, error) {
	coefficients, err := h.Residuate(g)
	if err != nil {
		return nil, err
	}
	return h.Combine(coefficients)
}

// Contains reports whether g is in the hull: whether its projection is within
// tolerance of it at every point. The tolerance allows for rounding.
func (h *Hull[T]) Contains(g []T, tolerance T) (bool, error) {
	projection, err := h.Project(g)
	if err != nil {
		return false, err
	}
	return slices.EqualFunc(projection, g, func(a, b T) bool {
		return a == b || math.Abs(float64(a-b)) <= float64(tolerance)
	}), nil
}
