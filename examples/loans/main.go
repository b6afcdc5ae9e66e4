// Command loans prints a made-up table of loans as CSV, for docs/guarantees.md.
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
)

func main() {
	r := rand.New(rand.NewPCG(1, 1))
	fmt.Println("income,debt,age,home,outcome")
	for range 2000 {
		income, debt := 40000*math.Exp(0.5*r.NormFloat64()), 15000*r.ExpFloat64()
		age, home := 20+r.IntN(50), r.IntN(2)
		odds := math.Exp(5*min(debt/income, 1.2) + math.Abs(float64(age-50))/15 - float64(home) - 4)
		outcome := "repaid"
		if r.Float64() < odds/(1+odds) {
			outcome = "default"
		}
		fmt.Printf("%.0f,%.0f,%d,%s,%s\n", income, debt, age, []string{"rents", "owns"}[home], outcome)
	}
}
