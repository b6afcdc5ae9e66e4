package audit_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/audit"
	"github.com/mmp/mmp/internal/testtable"
)

type (
	generator = testtable.Generator
	row       = testtable.Row
)

var (
	generateRows = testtable.GenerateRows
	formatLabel  = testtable.FormatLabel
)

const seedCount = 12

// bindTable binds a table whose last column is the target: a class if it is a string.
func bindTable(t *testing.T, header string, rows []row) *audit.Table {
	t.Helper()
	table := testtable.Build(header, rows)
	name, task := table.Names()[len(rows[0])-1], "regress"
	if _, ok := rows[0][len(rows[0])-1].(string); ok {
		task = "classify"
	}
	target, err := data.InferTarget(table, name, task, "")
	if err != nil {
		t.Fatal(err)
	}
	schema, _, err := data.Infer(table, data.InferOptions{Target: name})
	if err != nil {
		t.Fatal(err)
	}
	bound, err := audit.New(table, schema, target)
	if err != nil {
		t.Fatal(err)
	}
	return bound
}

// A scenario is a kind of table, with the expected inputs and split.
type scenario struct {
	name, header string
	generate     func(g generator) []row
	inputs       string // a regular expression
	split        string // "random", "groups", "time" or "groups time"
}

func runScenarios(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			for seed := range uint64(seedCount) {
				result, err := bindTable(t, s.header, s.generate(testtable.NewGenerator(seed))).Run(audit.Options{})
				if err != nil {
					t.Fatal(err)
				}
				var split []string
				if result.Groups != nil {
					split = append(split, "groups")
				}
				if result.Times != nil {
					split = append(split, "time")
				}
				if split == nil {
					split = []string{"random"}
				}
				inputs := strings.Join((&data.Schema{Fields: result.Inputs}).Names(), ",")
				if !regexp.MustCompile("^"+s.inputs+"$").MatchString(inputs) || strings.Join(split, " ") != s.split {
					t.Fatalf("seed %d: inputs %s and split %v, expected %s and %s; %q", seed, inputs, split, s.inputs, s.split, result.Warnings)
				}
				for _, warning := range result.Warnings {
					if column, _, isDropped := strings.Cut(warning, " is dropped"); isDropped && strings.Contains(strings.Join(result.Warnings, "\n"), column+" is kept") {
						t.Fatalf("seed %d: %s is reported as both kept and dropped: %q", seed, column, result.Warnings)
					}
				}
			}
		})
	}
}

// generateEntities returns rowsEach noisy measurements of each entity, whose class is random.
func generateEntities(g generator, count, rowsEach int, noise float64, formatID func(index int) any) (rows []row) {
	for i := range count {
		id, center, class := formatID(i), g.DrawNormals(3, 1), formatLabel(g.IntN(2) == 0)
		if i < 4 {
			class = formatLabel(i%2 == 0)
		}
		for range rowsEach {
			d := g.DrawNormals(3, noise)
			rows = append(rows, row{id, center[0] + d[0], center[1] + d[1], center[2] + d[2], class})
		}
	}
	return rows
}

func dropFirstColumn(rows []row) []row {
	return generateRows(len(rows), func(i int) row { return rows[i][1:] })
}

func TestCopiesAndEntitiesStayTogether(t *testing.T) {
	formatCode := func(i int) any { return fmt.Sprint("k", i) }
	formatNumber := func(i int) any { return 7000 + i*7919%1009 }
	generateNoise := func(g generator, count int) []row {
		return generateRows(count, func(int) row { return row{g.NormFloat64(), g.NormFloat64(), formatLabel(g.IntN(2) == 0)} })
	}
	generateStores := func(g generator, count int, format func(int) any) []row {
		effects := g.DrawNormals(count, 3)
		return generateRows(1200, func(int) row {
			store, x := g.IntN(count), g.NormFloat64()
			return row{format(store), x, effects[store] + x + 0.2*g.NormFloat64()}
		})
	}
	// A third of the rows have one of the levels in every column.
	generateStates := func(g generator, levels ...any) []row {
		return generateRows(600, func(int) row {
			if level := levels[g.IntN(len(levels))]; g.IntN(3) == 0 {
				return row{level, level, level}
			}
			return row{g.NormFloat64(), g.NormFloat64(), g.NormFloat64()}
		})
	}
	runScenarios(t, []scenario{
		{"independent rows", "a,b,y", func(g generator) []row { return generateNoise(g, 500) }, "a,b", "random"},
		{"sorted by id", "customer_id,a,b,c,y", func(g generator) []row {
			return generateEntities(g, 60, 12, 0.1, func(i int) any { return 1000 + i })
		}, "a,b,c", "groups"},
		{"concatenated twice", "a,b,y", func(g generator) []row { return slices.Repeat(generateNoise(g, 150), 2) }, "a,b", "groups"},
		{"few rows copied often", "a,b,y", func(g generator) []row { return slices.Repeat(generateNoise(g, 40), 10) }, "a,b", "groups"},
		{"oversampled", "a,b,y", func(g generator) []row {
			rows := generateNoise(g, 300)
			return append(rows, generateRows(250, func(int) row { return rows[g.IntN(25)] })...)
		}, "a,b", "groups"},
		{"copies under their own ids", "id,a,b,y", func(g generator) []row {
			rows := generateNoise(g, 100)
			return generateRows(300, func(i int) row { return append(row{i}, rows[i%100]...) })
		}, "a,b", "groups"},
		{"copied integers", "a,b,c,d,y", func(g generator) []row {
			return slices.Repeat(generateRows(200, func(int) row {
				return row{g.IntN(9), g.IntN(9), g.IntN(9), g.IntN(9), formatLabel(g.IntN(2) == 0)}
			}), 3)
		}, "a,b,c,d", "groups"},
		{"truth table", "a,b,c,d,y", func(g generator) []row {
			return generateRows(300, func(int) row {
				bits := g.IntN(16)
				return row{bits & 1, bits >> 1 & 1, bits >> 2 & 1, bits >> 3, formatLabel(bits%3 == 0)}
			})
		}, "a,b,c,d", "random"},
		{"balanced design", "a,b,y", func(generator) []row {
			return generateRows(360, func(i int) row { return row{i % 3, i / 3 % 4, formatLabel(i%3 == i/3%4)} })
		}, "a,b", "random"},
		{"three patterns", "a,b,y", func(g generator) []row {
			return generateRows(200, func(int) row { k := g.IntN(3); return row{formatCode(k), formatCode(k + 3), float64(k)} })
		}, "a,b", "random"},
		{"idle state", "a,b,y", func(g generator) []row { return generateStates(g, 0.0) }, "a,b", "random"},
		{"several states", "a,b,y", func(g generator) []row { return generateStates(g, 0.0, 1.5, 2.5) }, "a,b", "random"},
		{"idle class", "a,b,y", func(g generator) []row {
			return g.ShuffleRows(append(generateNoise(g, 300), slices.Repeat([]row{{0, 0, "idle"}}, 100)...))
		}, "a,b", "random"},
		{"idle state among copies", "a,b,y", func(g generator) []row { return slices.Repeat(generateStates(g, 0.0), 2) }, "a,b", "groups"},
		{"three rows oversampled", "a,b,y", func(g generator) []row {
			rare := generateRows(3, func(int) row { return row{g.NormFloat64(), g.NormFloat64(), "rare"} })
			return g.ShuffleRows(append(generateNoise(g, 300), generateRows(150, func(int) row { return rare[g.IntN(3)] })...))
		}, "a,b", "groups"},
		{"lookup table", "color,y", func(g generator) []row {
			return generateRows(900, func(int) row { k := g.IntN(60); return row{formatCode(k), formatLabel(k%3 == 0)} })
		}, "color", "random"},
		{"named id", "patientNo,a,b,c,y", func(g generator) []row { return generateEntities(g, 90, 4, 1, formatNumber) }, "a,b,c", "groups"},
		{"unnamed numeric id", "q,a,b,c,y", func(g generator) []row { return g.ShuffleRows(generateEntities(g, 120, 6, 0.05, formatNumber)) }, "a,b,c", "groups"},
		{"unnamed text id", "who,a,b,c,y", func(g generator) []row { return g.ShuffleRows(generateEntities(g, 400, 3, 0.5, formatCode)) }, "a,b,c", "groups"},
		{"long recordings", "file,a,b,c,y", func(g generator) []row { return generateEntities(g, 14, 80, 0.5, formatCode) }, "a,b,c", "groups"},
		{"numbered recordings", "run,a,b,c,y", func(g generator) []row {
			return generateEntities(g, 40, 30, 0.3, func(i int) any { return i + 1 })
		}, "a,b,c", "groups"},
		{"entities with a numeric target", "q,a,b,c,y", func(g generator) []row {
			rows, levels := generateEntities(g, 100, 5, 0.1, formatNumber), g.DrawNormals(100, 1)
			for i := range rows {
				rows[i][4] = levels[i/5] + 0.2*g.NormFloat64()
			}
			return g.ShuffleRows(rows)
		}, "a,b,c", "groups"},
		{"near copies with no id", "a,b,c,y", func(g generator) []row {
			return g.ShuffleRows(dropFirstColumn(generateEntities(g, 120, 5, 0.01, formatCode)))
		}, "a,b,c", "groups"},
		{"constant attribute", "income,a,b,c,y", func(g generator) []row {
			return g.ShuffleRows(generateEntities(g, 100, 5, 0.3, func(int) any { return 20000 + g.IntN(70000) }))
		}, "income,a,b,c", "groups"},
		{"small separated classes", "a,b,c,y", func(g generator) []row {
			rows := dropFirstColumn(generateEntities(g, 30, 10, 0.01, formatCode))
			for i := range rows {
				rows[i][3] = formatCode(i / 10)
			}
			return g.ShuffleRows(rows)
		}, "a,b,c", "random"},
		{"copies from several exports", "export,a,b,c,d,y", func(g generator) []row {
			rows := generateRows(200, func(int) row { return row{g.IntN(9), g.IntN(9), g.IntN(99), g.IntN(99), formatLabel(g.IntN(2) == 0)} })
			return generateRows(600, func(i int) row { return append(row{formatCode(i / 200)}, rows[i%200]...) })
		}, "export,a,b,c,d", "groups"},
		{"entity or material", "q,a,b,c,y", func(g generator) []row {
			rows, levels := generateEntities(g, 30, 30, 0.5, formatCode), g.DrawNormals(30, 1)
			for i := range rows {
				rows[i][4] = levels[i/30] + 0.5*g.NormFloat64()
			}
			return g.ShuffleRows(rows)
		}, "q,a,b,c", "groups"},
		{"a few machines", "machine_id,x,y", func(g generator) []row { return generateStores(g, 6, formatCode) }, "machine_id,x", "random"},
		{"store code", "store_id,x,y", func(g generator) []row { return generateStores(g, 80, formatNumber) }, "store_id,x", "random"},
		{"unnamed code", "q,x,y", func(g generator) []row { return generateStores(g, 40, formatCode) }, "q,x", "random"},
		{"threshold on an integer", "q,x,y", func(g generator) []row {
			return generateRows(400, func(int) row { q := 18 + g.IntN(70); return row{q, g.NormFloat64(), formatLabel(q > 30 && q < 60)} })
		}, "q,x", "random"},
	})
}

// generateWalks returns rows of a first cell, two random walks, and a third as the target.
func generateWalks(g generator, formatFirst func(index int) any) []row {
	state := g.DrawNormals(3, 4)
	return generateRows(800, func(i int) row {
		for k := range state {
			state[k] = 0.97*state[k] + g.NormFloat64()
		}
		return row{formatFirst(i), state[0], state[1], state[2]}
	})
}

func TestClocksAndSerialNumbersAreNotInputs(t *testing.T) {
	formatDay := func(layout string) func(int) any {
		return func(i int) any { return time.Date(2021, 3, 1+i, 0, 0, 0, 0, time.UTC).Format(layout) }
	}
	generateRecording := func(formatClock func(g generator, i int) any) func(generator) []row {
		return func(g generator) []row {
			return generateRows(600, func(i int) row {
				return row{formatClock(g, i), g.NormFloat64() + float64(i/200%2)*2, formatLabel(i/200 == 1)}
			})
		}
	}
	generateSerials := func(g generator) []row {
		numbers := g.Perm(1000)
		return generateRows(500, func(i int) row { return row{numbers[i], g.NormFloat64(), formatLabel(numbers[i] < 500)} })
	}
	generateLine := func(g generator) []row {
		return generateRows(150, func(i int) row { return row{i + 1, g.NormFloat64(), 3*float64(i) + g.NormFloat64()} })
	}
	const calendar = "day.weekday,day.day_of_month,day.day_of_year,(day.days_since_1970,)?" // a walk may have a trend
	runScenarios(t, []scenario{
		{"named serial", "ticket_no,x,y", generateSerials, "x", "random"},
		{"unnamed serial", "q,x,y", generateSerials, "x", "random"},
		{"named clock", "Time (ms),x,y", generateRecording(func(g generator, i int) any { return 20*i + g.IntN(15) }), "x", "time"},
		{"unnamed clock", "q,x,y", generateRecording(func(_ generator, i int) any { return 0.05 * float64(i) }), "x", "time"},
		{"Unix time", "q,x,y", generateRecording(func(g generator, i int) any { return 1_790_000_000 + 60*i + g.IntN(50) }), "x", "time"},
		{"clock that restarts", "t,x,y", generateRecording(func(_ generator, i int) any { return i % 200 }), "x", "time"},
		{"ISO dates", "day,a,b,y", func(g generator) []row { return generateWalks(g, formatDay(time.DateOnly)) }, calendar + "a,b", "time"},
		{"shuffled dates", "day,a,b,y", func(g generator) []row { return g.ShuffleRows(generateWalks(g, formatDay("02/01/2006 15:04"))) }, calendar + "a,b", "time"},
		{"step counter", "q,a,b,y", func(g generator) []row { return generateWalks(g, func(i int) any { return i }) }, "a,b", "time"},
		{"signals with no clock", "a,b,y", func(g generator) []row { return dropFirstColumn(generateWalks(g, formatDay(time.DateOnly))) }, "a,b", "time"},
		{"overlapping windows", "a,b,y", func(g generator) []row {
			x, y := g.DrawNormals(2010, 1), g.DrawNormals(2010, 1)
			return generateRows(2000, func(i int) row { return row{floats.Sum(x[i : i+8]), x[i], floats.Sum(y[i : i+8])} })
		}, "a,b", "groups"},
		{"wandering target", "q,a,b,y", func(g generator) []row {
			rows := generateWalks(g, func(i int) any { return i + 1 })
			for _, r := range rows {
				r[1], r[2] = g.NormFloat64(), g.NormFloat64()
			}
			return rows
		}, "q,a,b", "time"},
		{"unnamed uneven clock", "q,x,y", generateRecording(func(g generator, i int) any { return float64(i) + 0.9*g.Float64() }), "x", "time"},
		{"odometer", "q,a,b,y", func(g generator) []row {
			distance := 0.0
			return generateWalks(g, func(int) any { distance += g.ExpFloat64(); return distance })
		}, "a,b", "time"},
		{"week number", "q,a,b,y", func(g generator) []row { return generateWalks(g, func(i int) any { return i / 7 }) }, "q,a,b", "time"},
		{"trend", "t,x,y", func(g generator) []row {
			return generateRows(400, func(i int) row { x := g.NormFloat64(); return row{i, x, float64(i)/20 + 3*x + 0.3*g.NormFloat64()} })
		}, "t,x", "time"},
		{"sweep", "q,x,y", func(g generator) []row {
			return generateRows(200, func(i int) row { return row{1000 + 10*i, g.NormFloat64(), formatLabel(i > 120)} })
		}, "q,x", "random"},
		{"panel", "date,customer_id,x,y", func(g generator) []row {
			return generateRows(900, func(i int) row {
				return row{formatDay(time.DateOnly)(i / 30), i % 30, g.NormFloat64(), g.NormFloat64()}
			})
		}, "date.weekday,x", "groups time"},
		{"panel sorted by customer", "date,customer_id,x,y", func(g generator) []row {
			return generateRows(900, func(i int) row {
				return row{formatDay(time.DateOnly)(i % 60), i / 60, g.NormFloat64(), g.NormFloat64()}
			})
		}, "date.weekday,date.day_of_month,x", "groups time"},
		{"birth dates", "birth_date,x,y", func(g generator) []row {
			return generateRows(400, func(int) row {
				day := g.IntN(9000)
				return row{formatDay(time.DateOnly)(day), g.NormFloat64(), float64(day) + g.NormFloat64()}
			})
		}, "birth_date.days_since_1970,x", "random"},
		{"sorted by class", "q,a,b,y", func(g generator) []row {
			return generateRows(300, func(i int) row {
				return row{i + 1, g.NormFloat64() + float64(i/100)*3, g.NormFloat64(), fmt.Sprint("c", i/100)}
			})
		}, "a,b", "random"},
		{"sorted by class with no index", "a,b,y", func(g generator) []row {
			return generateRows(600, func(i int) row {
				return row{g.NormFloat64() + float64(i/20)*9, g.NormFloat64() + float64(i/20%4)*9, fmt.Sprint("c", i/20)}
			})
		}, "a,b", "random"},
		{"sorted by target", "a,b,y", func(g generator) []row {
			return generateRows(400, func(i int) row { y := float64(i) / 40; return row{y + 0.1*g.NormFloat64(), g.NormFloat64(), y} })
		}, "a,b", "random"},
		{"sorted x", "x,b,c,y", func(g generator) []row {
			return generateRows(400, func(i int) row {
				x, b := float64(i)/40, g.NormFloat64()
				return row{x, b, x + g.NormFloat64(), math.Sin(x) + b + 0.05*g.NormFloat64()}
			})
		}, "x,b,c", "random"},
		{"sorted x with classes", "x,b,y", func(g generator) []row {
			return generateRows(400, func(i int) row {
				return row{float64(i) / 40, g.NormFloat64(), formatLabel(math.Sin(float64(i)/40) > 0)}
			})
		}, "x,b", "random"},
		{"sorted x with a smooth covariate", "x,b,y", func(g generator) []row {
			x := 0.0
			return generateRows(400, func(int) row {
				x += g.ExpFloat64() / 4
				return row{x, math.Sin(x/10) + 0.02*g.NormFloat64(), math.Cos(x/7) + 0.03*g.NormFloat64()}
			})
		}, "x,b", "random"},
		{"mesh", "u,v,y", func(generator) []row {
			return generateRows(900, func(i int) row { u, v := float64(i/30)/10, float64(i%30)/10; return row{u, v, math.Sin(u) * v} })
		}, "u,v", "random"},
		{"counter that predicts", "q,x,y", generateLine, "q,x", "random"},
		{"shuffled counter that predicts", "q,x,y", func(g generator) []row { return g.ShuffleRows(generateLine(g)) }, "q,x", "random"},
		{"row number that predicts nothing", "q,x,y", func(g generator) []row {
			return generateRows(200, func(i int) row { x := g.NormFloat64(); return row{i, x, x + g.NormFloat64()} })
		}, "x", "random"},
		{"measurement near 1.7e9", "a,b,y", func(g generator) []row {
			return generateRows(300, func(int) row { a, b := g.NormFloat64(), g.NormFloat64(); return row{1.7e9 + 100*a, b, a + b} })
		}, "a,b", "random"},
	})
}

func TestLeaksAreNotInputs(t *testing.T) {
	generateNumbers := func(restate func(y float64) any) func(generator) []row {
		return func(g generator) []row {
			return generateRows(300, func(int) row { x := g.NormFloat64(); y := 50 + x + g.NormFloat64(); return row{x, restate(y), y} })
		}
	}
	runScenarios(t, []scenario{
		{"class code", "x,q,y", func(g generator) []row {
			return generateRows(200, func(int) row { k := g.IntN(4); return row{g.NormFloat64() + float64(k), 7 - k, fmt.Sprint("c", k)} })
		}, "x", "random"},
		{"only predictor", "x,q,y", func(g generator) []row {
			return generateRows(200, func(int) row { k := g.IntN(4); return row{g.NormFloat64(), 7 - k, fmt.Sprint("c", k)} })
		}, "x,q", "random"},
		{"other units", "x,q,y", generateNumbers(func(y float64) any { return 1.8*y + 32 }), "x", "random"},
		{"logarithm", "x,log_price,price", generateNumbers(func(y float64) any { return math.Log(y) }), "x", "random"},
		{"calibration curve", "x,q,y", generateNumbers(func(y float64) any { return math.Exp(y - 50) }), "x,q", "random"},
	})
}

func TestTargetOutliers(t *testing.T) {
	for name, c := range map[string]struct {
		draw     func(g generator, x float64) float64
		replaced map[int]float64
	}{
		"one typo":           {func(g generator, x float64) float64 { return 20 + x }, map[int]float64{7: 2150}},
		"both sides":         {func(g generator, x float64) float64 { return x }, map[int]float64{0: -1e6, 5: 400, 9: 31000}},
		"sentinels":          {func(g generator, x float64) float64 { return x }, map[int]float64{1: -999, 2: -999, 3: -999, 4: -999, 5: -999, 6: -999, 7: -999, 8: -999, 9: -999}},
		"sentinel in a tail": {func(g generator, x float64) float64 { return math.Exp(5 + x) }, map[int]float64{3: 999999}},
		"moderate typo":      {func(g generator, x float64) float64 { return x }, map[int]float64{7: 25}},
		"negative price":     {func(g generator, x float64) float64 { return math.Exp(8 + x) }, map[int]float64{3: -99, 40: -99}},
		"large claims":       {func(g generator, x float64) float64 { return 200 + 50*x + float64(g.IntN(40)/39)*(2e4+4e4*g.Float64()) }, nil},
		"price of 999":       {func(g generator, x float64) float64 { return max(40+g.NormFloat64(), math.Copysign(999, x-1)) }, nil},
		"lognormal":          {func(g generator, x float64) float64 { return math.Exp(2 * x) }, nil},
		"Pareto":             {func(g generator, x float64) float64 { return math.Pow(g.Float64(), -1/1.2) }, nil},
		"mostly zero":        {func(g generator, x float64) float64 { return float64(g.IntN(30)/29) * (1000 + 10*x) }, nil},
		"rare regime":        {func(g generator, x float64) float64 { return x + 500*float64(min(int(max(x, 0)/3.9), 1)) }, nil},
	} {
		for seed := range uint64(seedCount) {
			g := testtable.NewGenerator(seed)
			rows := generateRows(600, func(i int) row {
				x := min(g.NormFloat64(), 3.5)
				if i%150 == 149 {
					x = 4 + g.Float64()/10
				}
				return row{x, g.NormFloat64(), c.draw(g, x)}
			})
			var expected []int
			for i, r := range rows {
				if y, ok := c.replaced[i]; ok {
					r[2], expected = y, append(expected, i)
				}
			}
			if result, err := bindTable(t, "a,b,y", rows).Run(audit.Options{}); err != nil || !slices.Equal(result.Outliers, expected) {
				t.Errorf("%s, seed %d: %+v, %v; expected rows %v", name, seed, result.Warnings, err, expected)
			}
		}
	}
}

func TestIsQuantity(t *testing.T) {
	generateCodes := func(classCount int, spread float64) func(g generator) []row {
		return func(g generator) []row {
			centers := g.DrawNormals(4*classCount, spread)
			return generateRows(60*classCount, func(int) row {
				k, d := min(g.IntN(classCount), g.IntN(2*classCount)), g.DrawNormals(4, 1)
				return row{centers[4*k] + d[0], centers[4*k+1] + d[1], centers[4*k+2] + d[2], centers[4*k+3] + d[3], k}
			})
		}
	}
	generateQuantity := func(draw func(g generator, x float64) int) func(g generator) []row {
		return func(g generator) []row {
			return generateRows(800, func(int) row { x := g.DrawNormals(4, 1); return row{x[0], x[1], x[2], x[3], draw(g, x[0])} })
		}
	}
	for name, c := range map[string]struct {
		generate func(g generator) []row
		expected bool
	}{
		"3 codes":         {generateCodes(3, 3), false},
		"5 codes":         {generateCodes(5, 3), false},
		"10 weak codes":   {generateCodes(10, 0.4), false},
		"50 codes":        {generateCodes(50, 2), false},
		"rare count":      {generateQuantity(func(g generator, x float64) int { return g.DrawPoisson(math.Exp(0.5*x - 2.2)) }), true},
		"count":           {generateQuantity(func(g generator, x float64) int { return g.DrawPoisson(math.Exp(0.7*x + 1)) }), true},
		"U-shaped count":  {generateQuantity(func(g generator, x float64) int { return g.DrawPoisson(1 + x*x) }), true},
		"unrelated count": {generateQuantity(func(g generator, _ float64) int { return g.DrawPoisson(3) }), true},
		"rating":          {generateQuantity(func(g generator, x float64) int { return min(max(int(3.5+x+g.NormFloat64()), 1), 5) }), true},
		"age":             {generateQuantity(func(g generator, x float64) int { return min(max(int(45+9*x+6*g.NormFloat64()), 25), 65) }), true},
	} {
		for seed := range uint64(seedCount) {
			if bindTable(t, "a,b,c,d,y", c.generate(testtable.NewGenerator(seed))).IsQuantity() != c.expected {
				t.Errorf("%s, seed %d: expected %v", name, seed, c.expected)
			}
		}
	}
}

func TestHasTotalsRow(t *testing.T) {
	body := []row{{"a", 1, 2.5}, {"b", 2, 4.25}, {"c", 4, 1.0}, {"d", 3, 7.0}}
	for _, c := range []struct {
		last     row
		expected bool
	}{
		{row{"Total", 10, 14.75}, true},
		{row{"", 10, 14.75}, true},
		{row{"Grand total:", 2.5, 14.75}, true},
		{row{"", "TOTAL", 14.75}, true},
		{row{"total", 3, 5.5}, false},
		{row{"e", 10, 5.5}, false},
	} {
		if audit.HasTotalsRow(testtable.Build("name,x,y", append(slices.Clone(body), c.last))) != c.expected {
			t.Errorf("%v: expected %v", c.last, c.expected)
		}
	}
}

func TestOptionsOverrule(t *testing.T) {
	rows := generateWalks(testtable.NewGenerator(1), func(i int) any { return 1000 - i })
	run := func(options audit.Options) *audit.Result {
		result, err := bindTable(t, "tick,a,b,y", rows).Run(options)
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	if r := run(audit.Options{Split: audit.SplitRandom}); r.Times != nil || len(r.Inputs) != 2 {
		t.Errorf("a random split gave %d times and %d inputs", len(r.Times), len(r.Inputs))
	}
	if r := run(audit.Options{Pinned: []string{"TICK"}}); len(r.Inputs) != 3 {
		t.Errorf("a pinned input is dropped: %q", r.Warnings)
	}
	if r := run(audit.Options{}); r.Times[0] != 1000 || r.Times[799] != 201 {
		t.Errorf("a file with the latest row first has the times %v to %v", r.Times[0], r.Times[799])
	}
	rows[10], rows[11] = rows[11], rows[10]
	if r := run(audit.Options{}); r.Times[0] < r.Times[799] {
		t.Errorf("two swapped rows reversed the order, to %v and %v", r.Times[0], r.Times[799])
	}
	if r := run(audit.Options{TimeColumn: "a"}); r.Times[5] != rows[5][1] {
		t.Errorf("time %v, expected %v", r.Times[5], rows[5][1])
	}
}
