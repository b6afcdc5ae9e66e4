package train_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A Type II network learns Φ(x, y) = (|x − y|, xy), with a loss of its own and normalization.
func Example() {
	var inputs, targets []float32
	for i := range 21 * 21 { // a grid on [−1, 1]²
		x, y := float32(i%21)/10-1, float32(i/21)/10-1
		inputs, targets = append(inputs, x, y), append(targets, max(x-y, y-x), x*y)
	}
	data := train.Examples{Inputs: nn.FromRows(2, inputs), Targets: nn.FromRows(2, targets)}

	logCosh := train.LossFunc(func(score, target float32) (loss, derivative float32) {
		d := float64(score - target)
		return float32(math.Log(math.Cosh(d))), float32(math.Tanh(d))
	})
	net := nn.Chain(nn.Dense(nn.Linear, 2, 32, nil), nn.Dense(nn.MinPlus, 32, 32, nil), nn.Dense(nn.MaxPlus, 32, 2, nil))
	trainer, err := train.NewTrainer(net, train.Config{Loss: logCosh, Hooks: []train.Hook{train.Normalization{Data: data}}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := trainer.Run(context.Background(), data, 4000, 64); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %.1f\n", net.Form(), net.Apply([]float32{0.8, -0.5}))
	// Output: type2 [1.3 -0.4]
}

// A loop of one's own, which trains a classifier that needs no multiplication.
func ExampleTrainer_Step() {
	xor := train.Examples{
		Inputs:  nn.FromRows(2, []float32{-1, -1, -1, 1, 1, -1, 1, 1}),
		Targets: nn.FromRows(1, []float32{0, 1, 1, 0}),
	}
	net, _ := nn.New(nn.Dense(nn.Linear, 2, 16, nil), nn.Grouped(nn.MaxPlus, 16, 8, 8, nil), nn.Dense(nn.Linear, 8, 1, nil), nn.NewBias([]float32{0}))
	trainer, err := train.NewTrainer(net, train.Config{Loss: train.CrossEntropy{}, Quantizer: train.PowerOfTwo{}})
	if err != nil {
		log.Fatal(err)
	}
	const stepCount = 200
	for step := range stepCount {
		if _, err := trainer.Step(xor, (float64(step)+0.5)/stepCount); err != nil {
			log.Fatal(err)
		}
	}
	for row := range xor.Inputs.All() {
		fmt.Print(net.Apply(row)[0] > 0, " ")
	}
	fmt.Println(net.Count().Multiplications)
	// Output: false true true false 0
}
