// Command chip measures what a model loses and what it costs on a small chip.
//
//	go run ./bench/chip rounding MODEL TEST [MODEL TEST]...
//	go run ./bench/chip widths TRAIN --target COLUMN
//	go run ./bench/chip compare TRAIN TEST [MODEL]... --target COLUMN --width N
//
// A table is a file, or an array and its labels with a comma between. Every
// measurement is a count, so none depends on the machine or on its load.
package main

import (
	"io"
	"os"

	"github.com/alecthomas/kong"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

type commands struct {
	Rounding roundingCmd `cmd:"" help:"Compare the integer program's error with the float model's."`
	Widths   widthsCmd   `cmd:"" help:"Print the MLP's error on validation rows at several widths."`
	Compare  compareCmd  `cmd:"" help:"Measure models on emulated chips beside a tuned int8 MLP, as a Markdown table."`
}

func main() {
	ctx := kong.Parse(&commands{}, kong.BindTo(os.Stdout, (*io.Writer)(nil)))
	ctx.FatalIfErrorf(ctx.Run())
}

// loadModels returns a model in floats and in integers.
func loadModels(path string) (float, integer *mmp.Model, err error) {
	if float, err = mmp.Load(path); err == nil {
		integer, err = float.Integer()
	}
	return float, integer, err
}

// measureError returns the percentage of wrong classes, or the RMSE.
func measureError(m *mmp.Model, t *data.Table) (float64, error) {
	e, err := m.Evaluate(t)
	switch {
	case err != nil:
		return 0, err
	case m.IsRegression():
		return e.RMSE, nil
	}
	return 100 * (1 - e.Accuracy), nil
}
