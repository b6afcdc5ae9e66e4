package gonum_test

import (
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mmp/mmp/tropical"
	"github.com/mmp/mmp/tropical/gonum"
)

func Example() {
	none := math.Inf(1)
	arrivals := mat.NewDense(3, 3, []float64{ // column i holds the roads that leave i
		none, none, 2,
		4, none, none,
		9, 1, none,
	})
	distances, err := tropical.Min.Star(gonum.From[float32](arrivals.T()))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Formatted(gonum.Dense(distances)))
	// Output:
	// ⎡0  4  5⎤
	// ⎢3  0  1⎥
	// ⎣2  6  0⎦
}
