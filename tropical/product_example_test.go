package tropical_test

import (
	"fmt"
	"log"
	"math"

	"github.com/mmp/mmp/tropical"
)

func ExampleMaxPlus() {
	a := tropical.NewMatrix(2, 3, []float32{
		0, 1, 2,
		5, 0, -1,
	})
	b := tropical.NewMatrix(3, 2, []float32{
		1, 0,
		4, 2,
		0, 8,
	})
	c := tropical.NewMatrix[float32](2, 2, nil)
	if err := tropical.MaxPlus(c, a, b); err != nil {
		log.Fatal(err)
	}
	fmt.Println(c)
	// Output:
	// [ 5 10 ]
	// [ 6  7 ]
}

// The min-plus square of a graph's distances holds the shortest trips of two
// legs, and the selections say where to change.
func ExampleMinPlusArg() {
	none := math.Inf(1)
	legs := tropical.NewMatrix(3, 3, []float64{
		0, 2, 9,
		none, 0, 3,
		none, none, 0,
	})
	trips, via := tropical.NewMatrix[float64](3, 3, nil), tropical.NewMatrix[int32](3, 3, nil)
	if err := tropical.MinPlusArg(trips, via, legs, legs); err != nil {
		log.Fatal(err)
	}
	fmt.Println("from 0 to 2:", trips.At(0, 2), "by way of", via.At(0, 2))
	fmt.Println("from 2 to 0:", trips.At(2, 0))
	// Output:
	// from 0 to 2: 5 by way of 1
	// from 2 to 0: +Inf
}

// The Viterbi recursion multiplies a row of scores by the same transitions at
// every step.
func ExamplePackMaxPlus() {
	transitions, err := tropical.PackMaxPlus(tropical.NewMatrix(2, 2, []int16{
		-3, -2,
		math.MinInt16, -1, // no way back from state 1 to state 0
	}))
	if err != nil {
		log.Fatal(err)
	}
	scores := tropical.NewMatrix(1, 2, []int16{0, math.MinInt16})
	for range 3 {
		if err := transitions.Product(scores, scores); err != nil {
			log.Fatal(err)
		}
		fmt.Println(scores)
	}
	// Output:
	// [ -3 -2 ]
	// [ -6 -3 ]
	// [ -9 -4 ]
}
