package data_test

import (
	"fmt"
	"log"
	"math"

	"github.com/mmp/mmp/data"
)

func Example() {
	table := data.NewTable(
		data.Numbers("age", []float64{20, 36, math.NaN(), 60}),
		data.Strings("plan", []string{"basic", "plus", "basic", "basic"}),
		data.Strings("country", []string{"FR", "FR", "FR", "FR"}),
		data.Strings("left", []string{"no", "no", "yes", "no"}),
	)
	schema, warnings, err := data.Infer(table, data.InferOptions{Target: "left"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(warnings)
	rows, err := schema.Bind(table)
	if err != nil {
		log.Fatal(err)
	}
	inputs := make([]float32, schema.Width()) // age, age is missing, basic, plus
	for row := range rows.Len() {
		rows.Encode(inputs, row)
		fmt.Println(inputs)
	}
	// Output:
	// [column "country" is dropped: it is constant]
	// [-1 0 1 0]
	// [0 0 0 1]
	// [0 1 1 0]
	// [1.5 0 1 0]
}

func ExampleInferTarget() {
	table := data.NewTable(data.Strings("fraud", []string{"0", "1", "0", "", "0.0"}))
	target, err := data.InferTarget(table, "fraud", "", "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(target.Classes)
	fmt.Println(target.Values(table))
	// Output:
	// [0 1]
	// [0 1 0 NaN 0] <nil>
}
