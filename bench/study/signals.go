package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

type signalsCmd struct {
	dataDirectory
	MaxBytes int      `help:"Train to this size."`
	Tropical bool     `help:"Also train each chosen recipe with learned max-plus convolutions in place of its max pools."`
	Only     []string `help:"The data sets to use, if not all."`
}

func (c *signalsCmd) Run() error {
	printHeader("data set", "mmp", "MiniRocket", "ratio", "seconds", "bytes", "tropical", "recipes")
	var ratios, tropicalRatios []float64
	for _, record := range must(c.readIndex(c.Only...)) {
		readSplit := func(split string) *data.Table {
			prefix := filepath.Join(c.Dir, record["name"]+"."+split)
			return must(files.Read(prefix+".x.npy.gz", files.Options{Labels: prefix + ".y.txt"}))
		}
		start := time.Now()
		t := dataset{name: record["name"], target: files.LabelColumn, task: "classify", train: readSplit("train")}
		m := must(t.fitModel(mmp.FitOptions{Layout: data.ChannelsFirst, MaxBytes: c.MaxBytes}, 1).Integer())
		seconds, testTable := time.Since(start).Seconds(), readSplit("test")
		errorPercent, baseline := computeError(m, testTable), record.parseNumber("minirocket")
		ratios = append(ratios, (errorPercent+1)/(baseline+1))

		plan, tropical := m.Training.Plan, ""
		plan.Recipes = slices.Clone(plan.Recipes)
		for i, r := range plan.Recipes {
			plan.Recipes[i].Layers = strings.ReplaceAll(r.Layers, "max-pool:2", "max-conv:size=2:stride=2:groups=all")
		}
		if c.Tropical && !slices.Equal(plan.Recipes, m.Training.Plan.Recipes) {
			tropicalPercent := computeError(must(t.fitModel(mmp.FitOptions{Layout: data.ChannelsFirst, Plan: &plan}, 1).Integer()), testTable)
			tropical, tropicalRatios = fmt.Sprintf("%.2f", tropicalPercent), append(tropicalRatios, (tropicalPercent+1)/(errorPercent+1))
		}
		fmt.Printf("| %s | %.2f | %.2f | %.2f | %.0f | %d | %s | %v |\n", t.name, errorPercent, baseline, ratios[len(ratios)-1], seconds, m.Program().Bytes(), tropical, m.Training.Plan.Recipes)
	}
	fmt.Printf("\nThe geometric mean of the ratios is %.3f.\n", stat.GeometricMean(ratios, nil))
	if tropicalRatios != nil {
		fmt.Printf("That of tropical convolutions to max pools is %.3f.\n", stat.GeometricMean(tropicalRatios, nil))
	}
	return nil
}
