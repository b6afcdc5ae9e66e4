package main

import (
	"fmt"
	"io"
	"strconv"

	"github.com/mmp/mmp/chip"
)

const tableHeader = `| chip | model | test error | flash | RAM | mean cycles | of the MLP's |
|---|---|--:|--:|--:|--:|--:|
`

// printRow prints a measurement as a row of a Markdown table.
func printRow(w io.Writer, m, baseline measurement) {
	if m.failure != nil {
		fmt.Fprintf(w, "| %s | %s: %v | | | | | |\n", m.chip, m.name, m.failure)
		return
	}
	fmt.Fprintf(w, "| %s | %s | %.2f%% | %s | %s | %s | %.2f |\n", m.chip, m.name, m.errorPercent,
		formatCount(m.cost.Flash), formatCount(m.cost.RAM), formatCount(int(m.meanCycles+0.5)), m.meanCycles/baseline.meanCycles)
}

// formatCount separates the thousands of a count with commas.
func formatCount(count int) string {
	if count < 1000 {
		return strconv.Itoa(count)
	}
	return fmt.Sprintf("%s,%03d", formatCount(count/1000), count%1000)
}

// reportBounds prints how far the cost model is above the measurements, and returns an error if it is below one.
func reportBounds(w io.Writer, measurements []measurement) error {
	var maxRatios [3]float64
	for _, m := range measurements {
		if m.bound == (chip.Cost{}) {
			continue
		}
		if m.cost.Flash > m.bound.Flash || m.cost.RAM > m.bound.RAM || m.cost.Cycles > m.bound.Cycles {
			return fmt.Errorf("%s on %s takes %v, but the cost model's bound is %v", m.name, m.chip, m.cost, m.bound)
		}
		for i, pair := range [][2]int{{m.bound.Flash, m.cost.Flash}, {m.bound.RAM, m.cost.RAM}, {m.bound.Cycles, m.cost.Cycles}} {
			maxRatios[i] = max(maxRatios[i], float64(max(pair[0], 1))/float64(max(pair[1], 1)))
		}
	}
	if maxRatios[0] > 0 {
		fmt.Fprintf(w, "The cost model is never below a measurement, and at most %.1f%% above in flash, %.1f%% in RAM and %.1f%% in the slowest row's cycles.\n",
			100*(maxRatios[0]-1), 100*(maxRatios[1]-1), 100*(maxRatios[2]-1))
	}
	return nil
}
