package nn_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/tropical"
)

func ExampleReLU() {
	// |x − 1| as the sum of two ReLUs.
	hidden := nn.ReLU(nn.Dense(nn.Linear, 1, 2, []float32{1, -1}), []float32{-1, 1})
	net, err := nn.New(append(hidden, nn.Dense(nn.Linear, 2, 1, []float32{1, 1}))...)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(net.Apply([]float32{-2}), net.Count().Multiplications)
	// Output: [3] 0
}

func ExampleFromRational() {
	ramp := func(from float64) *tropical.Polynomial[float64] { // max(0, x − from)
		p, _ := tropical.Max.Polynomial([]tropical.Term[float64]{
			{Coefficient: 0, Exponents: []float64{0}},
			{Coefficient: -from, Exponents: []float64{1}},
		})
		return p
	}
	clamp, err := nn.FromRational(ramp(0).Div(ramp(1)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(clamp.Form(), clamp.Apply([]float32{0.25}), clamp.Apply([]float32{7}))
	// Output: type3 [0.25] [1]
}

func ExampleNetwork_Collapse() {
	// min(|x|, |x − 4|), which has its min after its maxes.
	net, _ := nn.New(
		nn.Signs(1, 1),
		nn.Dense(nn.MaxPlus, 2, 2, []float32{0, 0, -4, 4}),
		nn.Dense(nn.MinPlus, 2, 1, nil),
	)
	lmm, err := net.Collapse(100)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(lmm.Flatten()[1].Kind, lmm.Flatten()[1].Rows())
	fmt.Println(net.Apply([]float32{3}), lmm.Apply([]float32{3}))
	// Output:
	// min [[{0 -4}] [{0 0} {1 4}] [{1 0}]]
	// [1] [1]
}

func ExampleApproximator() {
	// x² on [0, 1] has the slope 2, and no point is over 0.25 from a sample.
	net, err := nn.Approximator([][]float32{{0}, {0.5}, {1}}, []float32{0, 0.25, 1}, 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(net.Apply([]float32{0.5}), net.Apply([]float32{0.75}), nn.ApproximatorBound(2, 0.25))
	// Output: [0.25] [0.5] 1
}

func ExampleNetwork_Normalize() {
	// min(x, −x + 1, 5), whose last term is never selected.
	net, _ := nn.New(
		nn.Dense(nn.Linear, 1, 3, []float32{1, -1, 0}),
		nn.Dense(nn.MinPlus, 3, 1, []float32{0, 1, 5}),
	)
	fmt.Println(net.Apply([]float32{2}), net.Apply([]float32{0.5}))
	net.Normalize(slices.Values([][]float32{{-1}, {0}, {2}}))
	fmt.Println(net.Flatten()[1].Weights)
	fmt.Println(net.Apply([]float32{2}), net.Apply([]float32{0.5}))
	// Output:
	// [-1] [0.5]
	// [0 1 0]
	// [-1] [0]
}
