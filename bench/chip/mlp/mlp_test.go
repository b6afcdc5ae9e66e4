package mlp_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/mmp/mmp/bench/chip/mlp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/emulator"
)

func TestPredict(t *testing.T) {
	network := mlp.Network{Layers: []mlp.Layer{
		{Weights: [][]int8{{1, 2}, {-1, 0}, {127, 127}}, Biases: []int32{1, 0, 0}, Shift: 1},
		{Weights: [][]int8{{1, 1, 0}, {0, 1, 1}, {0, 0, 1}}, Biases: []int32{-10, 0, 0}},
	}}
	// The hidden sums are 12, -3 and 889, which become 6, 0 and 255.
	if scores, class := network.Predict([]int32{3, 4}); !slices.Equal(scores, []int32{-4, 255, 255}) || class != 1 {
		t.Errorf("got scores %v and class %d", scores, class)
	}
}

func newRandomNetwork(random *rand.Rand, imageSide int, sizes, shifts []int) *mlp.Network {
	network := &mlp.Network{ImageSide: imageSide}
	for i, shift := range shifts {
		layer := mlp.Layer{Shift: shift}
		for range sizes[i+1] {
			var weights []int8
			for range sizes[i] {
				weights = append(weights, int8(random.Uint32()))
			}
			layer.Weights, layer.Biases = append(layer.Weights, weights), append(layer.Biases, random.Int32N(1<<15)-1<<14)
		}
		network.Layers = append(network.Layers, layer)
	}
	return network
}

func TestKernelsMatchTheReference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for inputCount, network := range map[int]*mlp.Network{
		7:  newRandomNetwork(random, 0, []int{7, 13, 10, 5}, []int{6, 9, 0}), // partial blocks and groups
		64: newRandomNetwork(random, 8, []int{16, 24, 24, 24}, []int{8, 7, 0}),
	} {
		random := rand.New(rand.NewPCG(3, 4))
		rows := [][]int32{make([]int32, inputCount), slices.Repeat([]int32{255}, inputCount)}
		for range 20 {
			row := make([]int32, inputCount)
			for j := range row {
				row[j] = random.Int32N(500) - 200
			}
			rows = append(rows, row)
		}
		for _, name := range chip.ListNames() {
			for _, kernel := range network.ListKernels(name) {
				t.Run(fmt.Sprint(inputCount, "/", name, "/", kernel), func(t *testing.T) {
					t.Parallel()
					emulator.RequireTools(t, name)
					assertKernelMatches(t, network, kernel, rows)
				})
			}
		}
	}
}

func assertKernelMatches(t *testing.T, network *mlp.Network, kernel mlp.Kernel, rows [][]int32) {
	files, err := network.GenerateC(kernel)
	if err != nil {
		t.Fatal(err)
	}
	program, err := emulator.Compile(files, emulator.Options{
		Chip: kernel.Chip, OutputCount: network.CountClasses(), IsClassifier: true, Flags: []string{"-Wall", "-Wextra", "-Werror"},
	})
	if err != nil {
		t.Fatal(err)
	}
	results, err := program.Run(rows)
	if err != nil {
		t.Fatal(err)
	}
	for i, result := range results {
		if scores, class := network.Predict(rows[i]); !slices.Equal(result.Outputs, scores) || result.Class != class {
			t.Fatalf("row %d: got %v and class %d, expected %v and %d", i, result.Outputs, result.Class, scores, class)
		}
	}
}

func TestTrainLearnsANonlinearRule(t *testing.T) {
	if os.Getenv("MMP_PYTHON") == "" {
		t.Skip("MMP_PYTHON does not name a Python with PyTorch")
	}
	var examples mlp.Examples
	for i := range int32(256) {
		x, y := i/16, i%16
		examples.Rows, examples.Classes = append(examples.Rows, []int32{16 * x, 16 * y}), append(examples.Classes, int(x/8^y/8))
	}
	network, err := mlp.Train(examples, 8)
	if err != nil {
		t.Fatal(err)
	}
	if errorPercent := network.MeasureError(examples); errorPercent > 5 {
		t.Errorf("the error on XOR is %.1f%%, expected at most 5%%", errorPercent)
	}
}
