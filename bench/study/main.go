// Command study measures accuracy, and prints the tables of the docs as Markdown.
//
//	go run ./bench/study tables DIR [--max-bytes N] [--seeds N]
//	go run ./bench/study signals DIR [--max-bytes N] [--tropical]
//	go run ./bench/study monotone|forms|normalization|anomalies|unknown DIR
//	go run ./bench/study curve > docs/curve.svg
//
// docs/accuracy.md and docs/signals.md say what DIR must contain. The baselines that are trained here need
// MMP_PYTHON to name a Python with LightGBM, pandas, scikit-learn and PyTorch.
package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json/v2"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"

	"github.com/alecthomas/kong"
)

// defaultSeedCount is the number of training runs that a reported error averages.
const defaultSeedCount = 3

func main() {
	var cli struct {
		Tables        tablesCmd        `cmd:"" help:"Compare default settings, or a size limit, with the baselines."`
		Signals       signalsCmd       `cmd:"" help:"Compare signal models, in integers, with MiniRocket."`
		Monotone      monotoneCmd      `cmd:"" help:"Compare monotone models with LightGBM's."`
		Forms         formsCmd         `cmd:"" help:"Compare the paper's forms with a ReLU network."`
		Normalization normalizationCmd `cmd:"" help:"Measure what normalization does to training."`
		Anomalies     anomaliesCmd     `cmd:"" help:"Compare anomaly models with those of scikit-learn."`
		Unknown       unknownCmd       `cmd:"" help:"Measure how an unknown class answers random rows."`
		Curve         curveCmd         `cmd:"" help:"Draw a Type II network that fits a curve."`
	}
	ctx := kong.Parse(&cli, kong.Vars{"seed_count": fmt.Sprint(defaultSeedCount)})
	ctx.FatalIfErrorf(ctx.Run())
}

// must exits on an error, so that no incorrect row is printed.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

//go:embed baselines.py
var baselinesScript string

// runBaseline calls a function of baselines.py, and returns its result.
func runBaseline(function string, args ...any) (metrics []float64) {
	python := exec.Command(cmp.Or(os.Getenv("MMP_PYTHON"), "python3"), "-c", baselinesScript, function)
	python.Stdin, python.Stderr = bytes.NewReader(must(json.Marshal(args))), os.Stderr
	must(0, json.Unmarshal(must(python.Output()), &metrics))
	return metrics
}

func printHeader(names ...string) {
	fmt.Printf("| %s |\n|%s\n", strings.Join(names, " | "), strings.Repeat("---|", len(names)))
}
