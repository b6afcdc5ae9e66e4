package search

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/train"
)

func TestSelectSmallestEnsemble(t *testing.T) {
	// A member's scores are the targets plus noise that all members share, plus its own noise.
	type member struct {
		name, layers string
		deviation    float64 // of its own noise, relative to the shared noise
	}
	linear, narrow, wide := "linear", formatTypeILayers(8), formatTypeILayers(64, 64)
	for name, c := range map[string]struct {
		members  []member
		expected string
	}{
		"equal errors":       {[]member{{"wide", wide, 0}, {"narrow", narrow, 0}, {"linear", linear, 0}}, "[linear]"},
		"insignificant gain": {[]member{{"wide", wide, 0}, {"linear", linear, 0.01}}, "[linear]"},
		"significant gain":   {[]member{{"wide", wide, 0}, {"linear", linear, 1}}, "[wide]"},
		"seed variance":      {[]member{{"a", narrow, 0}, {"b", narrow, 3}}, "[a a a a]"},
		"independent errors": {[]member{{"a", narrow, 2}, {"b", narrow, 2}, {"c", narrow, 2}, {"d", narrow, 2}}, "[a b c d]"},
	} {
		s := newTestSearch(t, newRegressionSet(t, 2000, getFirstValue), &Options{})
		s.ensembleSize = 4
		v, random := newValidator(s.dataset, s.dataset.rows), rand.New(rand.NewPCG(1, 2))
		addNoise := func(scores []float32, deviation float64) []float32 {
			scores = slices.Clone(scores)
			for i := range scores {
				scores[i] += float32(0.1 * deviation * random.NormFloat64())
			}
			return scores
		}
		sharedScores := addNoise(v.targets.ColumnMajor(), 1)
		var trials []*trial
		for _, m := range c.members {
			scores := addNoise(sharedScores, m.deviation)
			trials = append(trials, &trial{
				recipe: train.Recipe{Name: m.name, Segments: 1, Layers: m.layers}, validator: v,
				scores: scores, worstScores: scores, selectionLoss: v.computeSelectionLoss(scores),
			})
		}
		ensemble := s.selectSmallestEnsemble(trials)
		slices.SortFunc(ensemble, func(a, b *trial) int { return slices.Index(trials, a) - slices.Index(trials, b) })
		if actual := formatNames(ensemble); actual != c.expected {
			t.Errorf("%s: %s, expected %s", name, actual, c.expected)
		}
	}
}
