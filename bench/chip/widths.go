package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/mmp/mmp/bench/chip/mlp"
)

type widthsCmd struct {
	trainingArguments
	Widths []int `default:"8,16,24,32,48,64" help:"The widths of the hidden layers."`
}

// validationStride holds out one training row in this many.
const validationStride = 4

func (c *widthsCmd) Run() error {
	all, _, err := c.readTrainingSet()
	if err != nil {
		return err
	}
	train, validation := mlp.Examples{ImageSide: all.examples.ImageSide}, mlp.Examples{}
	for i, rowIndex := range rand.New(rand.NewPCG(1, 1)).Perm(len(all.examples.Rows)) {
		split := &train
		if i%validationStride == 0 {
			split = &validation
		}
		split.Rows, split.Classes = append(split.Rows, all.examples.Rows[rowIndex]), append(split.Classes, all.examples.Classes[rowIndex])
	}
	fmt.Printf("width  error on %d validation rows\n", len(validation.Rows))
	for _, width := range c.Widths {
		network, err := mlp.Train(train, width)
		if err != nil {
			return err
		}
		fmt.Printf("%5d  %.3f%%\n", width, network.MeasureError(validation))
	}
	return nil
}
