package preprocess

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/nn"
)

func TestDistortSignalKeepsChannelsAndOrder(t *testing.T) {
	const channels = 2
	rng := rand.New(rand.NewPCG(1, 2))
	for _, length := range []int{1, 2, 5, 100} {
		src, dst := make([]float32, channels*length), make([]float32, channels*length)
		for i := range src {
			src[i] = float32(i/channels + i%channels*1000)
		}
		maxDistance := 0.0
		for range 200 {
			DistortSignal(dst, src, channels, 0.1, 1, rng)
			for i := 0; i < len(dst); i += channels {
				if math.Abs(float64(dst[i+1]-dst[i]-1000)) > 1e-3 || dst[i] < 0 || dst[i] > float32(length-1) || i > 0 && dst[i] < dst[i-channels] {
					t.Fatalf("a ramp of %d samples became %v", length, dst)
				}
				maxDistance = max(maxDistance, math.Abs(float64(dst[i]-src[i])))
			}
		}
		if length == 100 && (maxDistance < 10 || maxDistance > 22) {
			t.Errorf("samples moved by up to %v, expected 10 to 22", maxDistance)
		}
	}
}

func TestFilterBankOrdersTonesByFrequency(t *testing.T) {
	const length = 512
	frequencies := []float64{0.02, 0.06, 0.14, 0.22, 0.41}
	var samples []float32
	for _, frequency := range frequencies {
		for i := range length {
			samples = append(samples, float32(3+math.Sin(2*math.Pi*frequency*float64(i))))
		}
	}
	b := &SignalBuilder{Shape: nn.Signal(length, 1), Windows: nn.FromRows(length, samples)}
	b.AddFilterBank()
	amplitudes, previousBand := nn.Chain(b.Operators[:len(b.Operators)-1]...), -1
	for window := range slices.Chunk(samples, length) {
		frame := amplitudes.Apply(window)[:bandCount]
		band := slices.Index(frame, slices.Max(frame))
		if band <= previousBand {
			t.Errorf("the strongest band is %d, after %d for a lower tone: %v", band, previousBand, frame)
		}
		previousBand = band
	}
}
