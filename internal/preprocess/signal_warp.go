package preprocess

import (
	"math"
	"math/rand/v2"
)

// DistortSignal writes a random resampling of the window src to dst. It shifts the window by up to
// maxShift of its length. With probability 1/2 it also stretches it by up to e^(±0.15·warp), and
// adds a sinusoidal warp of up to 0.03·warp of its length. Samples beyond the ends repeat the last one.
func DistortSignal(dst, src []float32, channels int, maxShift, warp float32, rng *rand.Rand) {
	drawUniform := func(limit float64) float64 { return (2*rng.Float64() - 1) * limit }
	length := len(src) / channels
	shift := int(math.Round(drawUniform(float64(maxShift) * float64(length-1))))
	if warp == 0 || length < 2 || rng.IntN(2) == 0 {
		shiftSignal(dst, src, channels, shift)
		return
	}
	center, stretch := float64(length-1)/2, math.Exp(drawUniform(0.15*float64(warp)))
	amplitude, frequency, phase := drawUniform(0.03*float64(warp)*float64(length)), 2*math.Pi*float64(1+rng.IntN(2))/float64(length), drawUniform(math.Pi)
	getSource := func(t int) float64 {
		return center + float64(shift) + (float64(t)-center)*stretch + amplitude*math.Sin(frequency*float64(t)+phase)
	}
	const pieceCount = 16 // of the piecewise-linear warp
	for piece := range pieceCount {
		start, end := piece*length/pieceCount, (piece+1)*length/pieceCount
		source := getSource(start)
		for t, slope := start, (getSource(end)-source)/float64(end-start); t < end; t, source = t+1, source+slope {
			index, fraction := int(source), float32(source)-float32(int(source))
			if source < 0 {
				index, fraction = 0, 0
			} else if index > length-2 {
				index, fraction = length-2, 1
			}
			for j := index * channels; j < (index+1)*channels; j++ {
				dst[0], dst = src[j]+fraction*(src[j+channels]-src[j]), dst[1:]
			}
		}
	}
}

// shiftSignal sets sample t of dst to sample t + shift of src, or to the nearest one that exists.
func shiftSignal(dst, src []float32, channels, shift int) {
	offset := shift * channels
	copy(dst[max(-offset, 0):], src[max(offset, 0):])
	for j := channels - offset - 1; j >= channels; j-- {
		dst[j-channels] = dst[j]
	}
	for j := len(dst) - offset; j < len(dst); j++ {
		dst[j] = dst[j-channels]
	}
}
