package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/stat"
)

type roundingCmd struct {
	Pairs []string `arg:"" help:"Each model, followed by its test table."`
}

func (c *roundingCmd) Run() error {
	if len(c.Pairs)%2 != 0 {
		return errors.New("the last model has no table")
	}
	fmt.Printf("%-24s %8s %10s %10s %8s %8s\n", "model", "bytes", "float", "integer", "added", "changed")
	var added, changed []float64
	for pair := range slices.Chunk(c.Pairs, 2) {
		r, err := measureRounding(pair[0], pair[1])
		if err != nil {
			return fmt.Errorf("%s: %w", pair[0], err)
		}
		if added = append(added, 0); r.integer != r.float {
			added[len(added)-1] = 100 * (r.integer/r.float - 1)
		}
		fmt.Printf("%-24s %8d %10.5g %10.5g %+7.2f%%", filepath.Base(pair[0]), r.bytes, r.float, r.integer, added[len(added)-1])
		if r.classified > 0 {
			changed = append(changed, 100*float64(r.changed)/float64(r.classified))
			fmt.Printf(" %7.2f%%", changed[len(changed)-1])
		}
		fmt.Println()
	}
	fmt.Printf("error added: mean %+.2f%%, maximum %+.2f%%\n", stat.Mean(added, nil), slices.Max(added))
	if len(changed) > 0 {
		fmt.Printf("classes changed: mean %.2f%%, maximum %.2f%%\n", stat.Mean(changed, nil), slices.Max(changed))
	}
	return nil
}

type roundingResult struct {
	bytes               int
	float, integer      float64 // errors
	classified, changed int     // rows
}

func measureRounding(model, table string) (r roundingResult, err error) {
	float, integer, err := loadModels(model)
	if err != nil {
		return r, err
	}
	t, err := readTable(table, float.Target.Name)
	if err != nil {
		return r, err
	}
	r.bytes = integer.Program().Bytes()
	if r.float, err = measureError(float, t); err != nil {
		return r, err
	}
	if r.integer, err = measureError(integer, t); err != nil || float.IsRegression() {
		return r, err
	}
	before, errBefore := float.PredictTable(t)
	after, errAfter := integer.PredictTable(t)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return r, err
	}
	r.classified = t.Rows()
	for i := range t.Rows() {
		if before.At(i).Class != after.At(i).Class {
			r.changed++
		}
	}
	return r, nil
}
