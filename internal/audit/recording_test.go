package audit_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/audit"
	"github.com/mmp/mmp/internal/testtable"
)

func TestInspectRecording(t *testing.T) {
	g := testtable.NewGenerator(1)
	for _, test := range []struct {
		header   string
		generate func(i int) row
		expected string // the other channels, the clock, the ids and the group
	}{
		{"millis", func(i int) row { return row{20*i + g.IntN(5)} }, "[] millis [] "},
		{"x0", func(i int) row { return row{0.02 * float64(i)} }, "[] x0 [] "},
		{"date,Time", func(i int) row { return row{"2024-03-01", fmt.Sprintf("10:%02d:%02d.%d", i/600, i/10%60, i%10)} }, "[] Time [] "},
		{"sample,elapsed_s", func(i int) row { return row{i, 0.02 * float64(i)} }, "[] elapsed_s [] "},
		{"packet", func(i int) row { return row{i % 256} }, "[]  [] "},
		{"t,ms", func(int) row { return row{20 + g.Float64(), g.IntN(9)} }, "[t ms]  [] "},
		{"trial,subject", func(i int) row { return row{i / 100 % 3, fmt.Sprint("s", i/300)} }, "[]  [trial subject] subject"},
		{"label_id,mode,button", func(i int) row { return row{i / 150 % 2, i / 250, max(i%90-88, 0)} }, "[button]  [] "},
		{"sensor", func(i int) row { return row{i / 5 % 7} }, "[sensor]  [] "},
	} {
		rows := generateRows(1200, func(i int) row { return append(test.generate(i), g.NormFloat64(), formatLabel(i/150%2 == 0)) })
		r, err := audit.InspectRecording(testtable.Build(test.header+",a,label", rows), audit.RecordingOptions{Length: 64, Excluded: []string{"label"}})
		if err != nil {
			t.Fatal(err)
		}
		if actual := fmt.Sprint(r.Channels[:len(r.Channels)-1], " ", r.TimeColumn, " ", r.IDs, " ", r.Group); actual != test.expected {
			t.Errorf("%s: got %q, expected %q", test.header, actual, test.expected)
		}
	}
}

func TestOnlyRecordingsGetWindowAdvice(t *testing.T) {
	var g generator
	wave := func(i int) float64 { return math.Sin(float64(i)/7) + 0.05*g.NormFloat64() }
	for name, test := range map[string]struct {
		header      string
		generate    func(i int) row
		isRecording bool
	}{
		"motion":          {"a,label", func(i int) row { return row{wave(i), formatLabel(i/200%2 == 0)} }, true},
		"vibration":       {"time,a,label", func(i int) row { return row{float64(i) / 1000, g.NormFloat64(), formatLabel(i < 500)} }, true},
		"regression":      {"time,a,y", func(i int) row { return row{float64(i) / 50, wave(i), wave(i + 3)} }, true},
		"sorted by class": {"id,a,label", func(i int) row { return row{i, g.NormFloat64() + float64(i/500), formatLabel(i < 500)} }, false},
		"transactions":    {"time,a,label", func(i int) row { return row{i, g.NormFloat64(), formatLabel(g.IntN(100) == 0)} }, false},
		"hourly series":   {"time,a,y", func(i int) row { return row{1700000000 + 3600*i, wave(i), wave(i + 3)} }, false},
	} {
		g = testtable.NewGenerator(1)
		result, err := bindTable(t, test.header, generateRows(1000, test.generate)).Run(audit.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if actual := strings.Contains(fmt.Sprint(result.Warnings), "looks like a recording"); actual != test.isRecording {
			t.Errorf("%s: got warnings %q", name, result.Warnings)
		}
	}
}

func TestFindOverlaps(t *testing.T) {
	samples := testtable.NewGenerator(1).DrawNormals(4000, 1)
	find := func(getWindow func(row int) []float64) []int {
		var cells []float64
		for row := range 30 {
			cells = append(cells, getWindow(row)...)
		}
		table, _ := data.FromArray(cells, 32, 2).WithLayout(data.ChannelsLast)
		schema, _, _ := data.Infer(table, data.InferOptions{})
		rows, _ := schema.Bind(table)
		if w := audit.FindOverlaps(rows, schema.Signal); w != nil {
			return w.Starts[13:18]
		}
		return nil
	}
	if starts := find(func(row int) []float64 { return samples[20*row+row/15*2000:][:64] }); !slices.Equal(starts, []int{130, 140, 0, 10, 20}) {
		t.Errorf("two recordings with a hop of 10: got starts %v", starts)
	}
	padding := make([]float64, 20)
	if starts := find(func(row int) []float64 { return slices.Concat(padding, samples[24*row:][:24], padding) }); starts != nil {
		t.Errorf("padded clips: got starts %v, expected none", starts)
	}
}
