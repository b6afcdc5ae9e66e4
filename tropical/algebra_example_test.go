package tropical_test

import (
	"fmt"
	"log"

	"github.com/mmp/mmp/tropical"
)

func ExampleSemiring() {
	s := tropical.Max
	fmt.Println(s.Add(2.0, 5), s.Mul(2.0, 5), s.Div(2.0, 5), s.Pow(2.0, 5), s.Zero[float64]())
	// Output: 5 7 -3 10 -Inf
}

// Two stations send trains to each other and to themselves, and a train leaves
// once all that it waits for have arrived. The eigenvalue is the shortest period
// that a timetable can have, and the eigenvector is that timetable.
func ExampleSemiring_Eigen() {
	travel := tropical.NewMatrix(2, 2, []float64{
		3, 7,
		2, 4,
	})
	period, departures, err := tropical.Max.Eigen(travel)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(period, departures[0]-departures[1])
	// Output: 4.5 2.5
}

func ExampleHull() {
	// x, −x and 0, at the points −2 … 2.
	f := tropical.NewMatrix(3, 5, []float64{
		-2, -1, 0, 1, 2,
		2, 1, 0, -1, -2,
		0, 0, 0, 0, 0,
	})
	g := []float64{1, 0, 1, 0, 1}
	upper, _ := tropical.UpperHull(f)
	fmt.Println(upper.Project(g))
	typeII, _ := tropical.UpperOfLowerHull(f)
	fmt.Println(typeII.Contains(g, 0))
	// Output:
	// [1 0 0 0 1] <nil>
	// true <nil>
}

func ExamplePolynomial() {
	p, err := tropical.Max.Polynomial([]tropical.Term[float64]{
		{Coefficient: 0, Exponents: []float64{0}},
		{Coefficient: -1, Exponents: []float64{1}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p, p.Eval(3))
	fmt.Println(p.Mul(p))
	// Output:
	// max(0, x0 - 1) 2
	// max(0, x0 - 1, 2·x0 - 2)
}

// The conjugate of x² is w²/4, and three samples find it at their own slopes.
func ExampleLegendreFenchel() {
	conjugate, err := tropical.LegendreFenchel(tropical.NewMatrix(3, 1, []float64{-1, 0, 2}), []float64{1, 0, 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(conjugate, conjugate.Eval(4))
	// Output: max(-x0 - 1, 0, 2·x0 - 4) 4
}
