package mmp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

// joinRecordings returns recordings of a sine wave whose level and length the functions give.
func joinRecordings(t *testing.T, count int, getLength func(recording int) int, describe func(recording int) (class string, level float64)) *data.Table {
	var tables []*data.Table
	for recording := range count {
		class, level := describe(recording)
		x := make([]float64, getLength(recording))
		for i := range x {
			x[i] = level + 0.01*math.Sin(float64(i+recording))
		}
		tables = append(tables, data.NewTable(data.Numbers("x", x), data.Repeat("class", class, len(x))).From(fmt.Sprint("take", recording), 1))
	}
	table, err := data.Join("takes", tables...)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestEstimateIsNotFooledByRecordings(t *testing.T) {
	// Each recording has its own level, which says nothing about the class of any other.
	levels := rand.New(rand.NewPCG(1, 1)).Perm(40)
	table := joinRecordings(t, len(levels), func(int) int { return 40 }, func(recording int) (string, float64) {
		return fmt.Sprint("class", levels[recording]%2), float64(levels[recording])
	})
	m, err := mmp.Fit(t.Context(), table, "class", &mmp.FitOptions{Window: 8, Hop: 2, Epochs: 1})
	if err != nil {
		t.Fatal(err)
	}
	// With 17 equal results from each recording, independent rows would give a standard error of 0.02 to 0.04.
	if e := m.Training.Estimate; e.BeatsBaseline || e.StandardError < 0.06 || !strings.HasSuffix(e.Method, "by recording") || m.Training.Rows != 40*17 {
		t.Errorf("got %+v from %d windows", e, m.Training.Rows)
	}
}

func TestClipsAreOneExampleEach(t *testing.T) {
	table := joinRecordings(t, 20, func(recording int) int { return 10 + recording }, func(recording int) (string, float64) {
		return fmt.Sprint("class", recording%2), float64(recording % 2)
	})
	for window, expectedLength := range map[int]int{0: 29, 20: 20} {
		m, err := mmp.Fit(t.Context(), table, "class", &mmp.FitOptions{Window: window, Epochs: 1})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := m.PredictTable(table); err == nil || !strings.Contains(err.Error(), "Model.NewCutter") {
			t.Errorf("predicting samples gave the error %v", err)
		}
		windows, err := m.NewCutter().Cut(table)
		if err != nil {
			t.Fatal(err)
		}
		if e, err := m.Evaluate(windows); err != nil || e.Rows != 20 || m.Schema.Signal.Length != expectedLength {
			t.Errorf("window %d: got %+v and error %v, with %+v", window, e, err, m.Schema.Signal)
		}
	}
}
