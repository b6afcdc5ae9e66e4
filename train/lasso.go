package train

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// Lasso is the [Hook] for an L1 penalty on linear layers. After each update it moves every latent
// weight toward 0, but not past it, by a fraction of the learning rate. Adam moves a weight by about
// the learning rate times the signal-to-noise ratio of its gradient, so a weight stays at 0 unless that
// ratio exceeds the fraction. It must come before [Monotone].
type Lasso struct {
	First  float32 // the fraction for the first layer, where it selects inputs
	Others float32 // the fraction for the later layers
}

// Attach implements [Hook].
func (h Lasso) Attach(t *Trainer) error {
	if !(min(h.First, h.Others) >= 0) {
		return fmt.Errorf("Lasso.First and Lasso.Others must be >= 0, got %v and %v", h.First, h.Others)
	}
	var clamped [1024]float32
	t.On(AfterUpdate, func() {
		fraction := h.First
		for _, p := range t.Parameters {
			threshold := fraction * t.getLearningRate() * p.Rate
			if fraction = h.Others; p.Layer.Kind != nn.Linear || p.Frozen {
				continue
			}
			for values := range slices.Chunk(p.Values, len(clamped)) {
				kernel.Ramp(clamped[:len(values)], values, 1, 0, -threshold, threshold)
				kernel.Axpy(values, clamped[:len(values)], -1)
			}
		}
	})
	return nil
}
