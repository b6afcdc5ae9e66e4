package audit_test

import (
	"math"
	"testing"
	"time"
)

func formatDate(day int) string {
	return time.Date(2021, 3, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

func TestDateInputs(t *testing.T) {
	const periodic = "at.weekday,at.day_of_month,at.day_of_year"
	// generateDays returns every third day of three years.
	generateDays := func(computeTarget func(day, x, noise float64) any) func(g generator) []row {
		return func(g generator) []row {
			return generateRows(365, func(i int) row {
				x := g.NormFloat64()
				return row{formatDate(3 * i), x, computeTarget(float64(3*i), x, g.NormFloat64())}
			})
		}
	}
	season := func(day float64) float64 { return 5 * math.Sin(2*math.Pi*day/365) }
	runScenarios(t, []scenario{
		{"season", "at,x,y", generateDays(func(day, x, noise float64) any { return season(day) + x + noise }), periodic + ",x", "time"},
		{"season and trend", "at,x,y", generateDays(func(day, x, noise float64) any { return season(day) + day/300 + 5*x + noise }), periodic + ",at.days_since_1970,x", "time"},
		{"classes in turn", "at,x,y", func(g generator) []row {
			return generateRows(200, func(day int) row {
				return row{formatDate(day), g.NormFloat64() + float64(day/100*3), formatLabel(day >= 100)}
			})
		}, "x", "time"},
		{"dates alone", "at,y", func(g generator) []row {
			return generateRows(400, func(day int) row { return row{formatDate(day), formatLabel(day%7 > 4)} })
		}, periodic, "time"},
		{"date of the outcome", "cancelled,x,y", func(g generator) []row {
			return generateRows(200, func(int) row {
				if g.IntN(2) == 0 {
					return row{"", g.NormFloat64(), formatLabel(false)}
				}
				return row{formatDate(g.IntN(500)), g.NormFloat64(), formatLabel(true)}
			})
		}, "x", "random"},
	})
}
