package nn_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/nn"
)

// A bare network can be printed and saved.
func ExampleConvolution() {
	// The largest increase between two consecutive samples of a signal.
	net, err := nn.New(
		&nn.Convolution{
			Input:  nn.Shape{Height: 1, Width: 5, Channels: 1},
			Window: nn.Window{X: nn.Axis{Size: 2}},
			Kernel: nn.Dense(nn.Linear, 2, 1, []float32{-1, 1}),
		},
		nn.Dense(nn.MaxPlus, 4, 1, nil),
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(net)

	path := filepath.Join(os.TempDir(), fmt.Sprintf("increase-%d.mmp", os.Getpid()))
	defer os.Remove(path)
	if err := mmp.SaveNetwork(path, net); err != nil {
		log.Fatal(err)
	}
	loaded, err := mmp.LoadNetwork(path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(loaded.Apply([]float32{1, 2, 7, 3, 4}))
	// Output:
	// layer  operator                   inputs  outputs
	// 0      linear convolution size=2  5×1     4×1
	// 1      max                        4       1
	// [5]
}
