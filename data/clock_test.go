package data_test

import (
	"math"
	"testing"

	"github.com/mmp/mmp/data"
)

func TestWrapAroundContinuesRecording(t *testing.T) {
	const sampleCount = 100
	for _, test := range []struct {
		origin, period, step float64
		expectedCount        int
	}{
		{0, 86400, 0.01, 1}, {0, 1 << 16, 10, 1}, {-1 << 15, 1 << 16, 10, 1}, {0, 1 << 32, 10, 1},
		{0, 60000, 10, 2},   // a restart
		{1e9, 86400, 10, 2}, // Unix time does not wrap around
	} {
		times := make([]float64, sampleCount)
		for i := range times {
			times[i] = test.origin + math.Mod(test.period+float64(i-sampleCount/2)*test.step, test.period)
		}
		table, signal := data.NewTable(data.Numbers("time", times)), data.Signal{Length: 4, TimeColumn: "time"}
		if err := signal.FitClock(table); err != nil {
			t.Fatal(err)
		}
		if segments, err := signal.FindSegments(table); err != nil || len(segments) != test.expectedCount {
			t.Errorf("%+v: got %v, %v", test, segments, err)
		}
	}
}
