// Command gestures writes synthetic recordings of a wrist accelerometer, for docs/gestures.md:
// train/GESTURE/N.csv and test/GESTURE/N.csv, and session.csv, which has each gesture in turn.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
)

const (
	sampleRate = 50   // in Hz
	gravity    = 1000 // the unit is a thousandth of g
)

// A gesture gives the acceleration of each axis, relative to its strength, at a phase in radians.
type gesture struct {
	name            string
	frequency       float64 // in Hz
	getAcceleration func(phase float64) [3]float64
}

var gestures = []gesture{
	{"rest", 0.3, func(p float64) [3]float64 { return [3]float64{0.05 * math.Sin(p), 0, 0} }},
	{"wave", 1.6, func(p float64) [3]float64 { return [3]float64{math.Sin(p), 0.2 * math.Cos(2*p), 0} }},
	{"circle", 1.3, func(p float64) [3]float64 { return [3]float64{0.8 * math.Sin(p), 0, 0.8 * math.Cos(p)} }},
	{"chop", 1.4, func(p float64) [3]float64 {
		impact := math.Exp(6 * (math.Cos(p) - 1))
		return [3]float64{0, 0.4 * impact, 2*impact - 0.3}
	}},
}

// record returns the CSV of some gestures in turn, each with its own pace, strength and tilt.
func record(random *rand.Rand, samplesPerGesture int, sequence ...gesture) []byte {
	text := []byte("time,x,y,z\n")
	for i, g := range sequence {
		frequency, strength := g.frequency*math.Exp(0.2*random.NormFloat64()), 600*math.Exp(0.25*random.NormFloat64())
		phase := 2 * math.Pi * random.Float64()
		sin, cos := math.Sincos(0.25 * random.NormFloat64())
		for t := range samplesPerGesture {
			phase += 2 * math.Pi * frequency / sampleRate * (1 + 0.3*random.NormFloat64())
			a := g.getAcceleration(phase)
			x, y, z := strength*a[0], strength*a[1], strength*a[2]+gravity
			text = fmt.Appendf(text, "%.2f", float64(i*samplesPerGesture+t)/sampleRate)
			for _, value := range []float64{cos*x + sin*z, y, cos*z - sin*x} {
				text = fmt.Appendf(text, ",%d", int(math.Round(value+40*random.NormFloat64())))
			}
			text = append(text, '\n')
		}
	}
	return text
}

func writeFile(path string, text []byte) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(path, text, 0o644); err != nil {
		log.Fatal(err)
	}
}

func main() {
	random := rand.New(rand.NewPCG(1, 1))
	for _, g := range gestures {
		for i := range 15 {
			directory := "train"
			if i >= 10 {
				directory = "test"
			}
			writeFile(filepath.Join(directory, g.name, fmt.Sprint(i+1, ".csv")), record(random, 5*sampleRate, g))
		}
	}
	writeFile("session.csv", record(random, 128, gestures...))
}
