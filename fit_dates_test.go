package mmp_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

func TestLinearModelDoesNotExtrapolateDates(t *testing.T) {
	var dates []string
	var sales []float64
	for month := range 48 {
		dates = append(dates, time.Date(2020, time.Month(1+month), 1, 0, 0, 0, 0, time.UTC).Format("02/01/2006"))
		sales = append(sales, float64(month)+0.5)
	}
	table := data.NewTable(data.Strings("at", dates), data.Numbers("sales", sales))
	if _, err := mmp.Fit(t.Context(), table, "sales", &mmp.FitOptions{DateOrder: "dym"}); err == nil || !strings.Contains(err.Error(), "FitOptions.DateOrder") {
		t.Errorf("an invalid order gives %v", err)
	}
	m := must(mmp.Fit(t.Context(), table, "sales", &mmp.FitOptions{DateOrder: data.DayFirst, Layers: "linear", Segments: 1, Epochs: 300}))
	for _, model := range []*mmp.Model{m, must(m.Integer())} {
		predict := func(at any) float64 { return must(model.PredictRecord(map[string]any{"at": at})).Value }
		first, last := predict("01/12/2020"), predict("01/12/2023")
		// The integer program rounds the limit of the clamp, by a few days.
		if future := predict(time.Date(2090, 12, 1, 0, 0, 0, 0, time.UTC)); last-first < 18 || math.Abs(future-last) > 0.25 || future != predict("01/12/2024") {
			t.Errorf("December has %v in 2020, %v in 2023 and %v in 2090; expected a rise of 36, and then none", first, last, future)
		}
	}
}
