package train

import (
	"fmt"

	"github.com/mmp/mmp/internal/kernel"
)

// Damping is the [Hook] that pulls each latent weight toward its quantized value. Without it, a
// weight whose best value lies between two levels oscillates around their boundary, and ends on
// either side by chance. That matters most with few levels, or with [Sparsity]. It must come before
// hooks that constrain the latent weights, such as [PruneInputs] and [Monotone].
type Damping struct {
	// Strength is the rate of the pull at the end of the schedule, in the unit of a weight decay. It
	// grows from 0 with the cube of the progress.
	Strength float32
}

// Attach implements [Hook].
func (h Damping) Attach(t *Trainer) error {
	if !(h.Strength >= 0) {
		return fmt.Errorf("Damping.Strength must be >= 0, got %v", h.Strength)
	}
	var unscaled []float32
	t.On(AfterUpdate, func() {
		fraction := min(h.Strength*float32(t.Progress*t.Progress*t.Progress)*t.getLearningRate(), 1)
		for _, p := range t.Parameters {
			// Fine-tuning ends the oscillation by freezing weights instead.
			if _, isFineTuned := p.Quantizer.(*fixedScaleQuantizer); isFineTuned || p.Quantizer == nil || p.Frozen {
				continue
			}
			target := p.Layer.Weights
			if g, ok := p.Quantizer.(*gainQuantizer); ok {
				unscaled = kernel.Resize(unscaled, len(target))
				g.removeGains(unscaled, target)
				target = unscaled
			}
			kernel.Affine(p.Values, p.Values, 1-fraction, 0)
			kernel.Axpy(p.Values, target, fraction)
		}
	})
	return nil
}
