package preprocess

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

const (
	bandCount    = 16
	bandTapCount = 64
	bandStride   = 4

	// MinFilterBankLength is the shortest signal for [SignalBuilder.AddFilterBank].
	MinFilterBankLength = 256
)

// AddFilterBank appends a spectrogram: for each channel and each of 16 band-pass filters, the
// logarithm of the absolute response, summed over frames that overlap by half.
func (b *SignalBuilder) AddFilterBank() {
	const minFrameCount, maxFrameHop = 32, 64
	channels, frameHop := b.Shape.Channels, maxFrameHop
	for frameHop > 4*bandStride && b.Shape.Width < minFrameCount*frameHop {
		frameHop /= 2
	}
	outputs := channels * bandCount
	b.AddConvolution(nn.Grouped(nn.Linear, channels*bandTapCount, outputs, channels, slices.Repeat(buildGaborFilters(), channels)), nn.Axis{Size: bandTapCount, Stride: bandStride})

	signs := make([]nn.Segment, 2*outputs) // |x| = max(x, −x)
	for i := range signs {
		signs[i] = nn.Unclamped(i/2, float32(1-2*(i%2)))
	}
	b.AddPointwise(nn.NewSegments(outputs, signs))
	b.AddConvolution(nn.Grouped(nn.MaxPlus, 2*outputs, outputs, outputs, nil), nn.Axis{})
	b.Add(&nn.Pool{Input: b.Shape, Window: nn.Tile(1, frameHop/bandStride), Scale: ComputeMeanScale(frameHop / bandStride)})
	b.Add(&nn.Pool{Input: b.Shape, Window: nn.Window{X: nn.Axis{Size: 2}}, Scale: 0.5})

	const quietFraction = 0.1
	b.addLogarithm(false, func(windows [][]float64) float64 {
		return computePositiveQuantile(slices.Concat(windows...), quietFraction) / 2
	})
}

// buildGaborFilters returns the taps of each band, rounded to powers of two. The centre frequencies
// are evenly spaced on the mel scale of a signal at 8 kHz, and neighbouring bands overlap.
func buildGaborFilters() (taps []float32) {
	const melCorner = 700.0 / 8000 // in cycles per sample
	getFrequency := func(band int) float64 {
		return melCorner * (math.Pow(1+0.5/melCorner, float64(band+1)/(bandCount+1)) - 1)
	}
	for band := range bandCount {
		deviation := min(1/(math.Pi*(getFrequency(band+1)-getFrequency(band))), bandTapCount/5)
		for tap := range bandTapCount {
			// An odd filter has no response to a constant, however its taps are rounded.
			t := float64(tap) - (bandTapCount-1)/2.0
			taps = append(taps, float32(math.Exp(-t*t/(2*deviation*deviation))*math.Sin(2*math.Pi*getFrequency(band)*t)))
		}
	}
	kernel.RoundPow2(taps, taps, 1, 1.0/64)
	return taps
}
