package data_test

import (
	"encoding/json/v2"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mmp/mmp/data"
)

// A cutWindow is all that a caller can see of a window.
type cutWindow struct {
	FirstRow, LastRow, Recording int
	Label                        string
	Raw                          []float64
}

func newSignalSchema(t rapid.TB, signal data.Signal) *data.Schema {
	schema, err := data.NewSignalSchema(signal, make([]data.Field, len(signal.Channels)))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func listWindows(t rapid.TB, signal data.Signal, table *data.Table) (windows []cutWindow) {
	rows, err := newSignalSchema(t, signal).Bind(table)
	if err != nil {
		t.Fatal(err)
	}
	label, _ := table.Column("label")
	for row, position := range table.Windows() {
		w := cutWindow{position.FirstRow, position.LastRow, position.Recording, "", make([]float64, rows.FieldCount())}
		if rows.Raw(w.Raw, row); label != nil {
			w.Label = label.Text(row)
		}
		encoded := make([]float32, len(w.Raw))
		rows.Encode(encoded, row)
		for field, x := range w.Raw {
			if rows.Value(row, field) != x || encoded[field] != float32(x) {
				t.Fatalf("window %d, field %d: Raw gives %v, Value %v and Encode %v", row, field, x, rows.Value(row, field), encoded[field])
			}
		}
		windows = append(windows, w)
	}
	return windows
}

func sliceIntoBatches(table *data.Table, size int) iter.Seq2[*data.Table, error] {
	return func(yield func(*data.Table, error) bool) {
		for first := 0; first < table.Rows() && yield(table.Slice(first, min(first+size, table.Rows())), nil); first += size {
		}
	}
}

func TestCutAndStreamMatchDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		signal := data.Signal{
			Channels: []string{"y", "x"}, Length: rapid.IntRange(2, 6).Draw(t, "length"), Hop: rapid.IntRange(1, 9).Draw(t, "hop"),
			Clips: rapid.Bool().Draw(t, "clips"), Groups: []string{"group"}, TimeColumn: "time", SampleRate: 1, MaxStep: 1.9,
		}
		var times, x []float64
		var y, groups, labels []string
		var expected []cutWindow
		clock, recording, group, label := 0.0, 0, 0, 0
		for segment := range rapid.IntRange(1, 5).Draw(t, "segments") {
			switch boundary := rapid.IntRange(0, 2).Draw(t, "boundary"); {
			case segment == 0:
			case boundary == 0 && len(x) > 0:
				clock, recording = clock-100, recording+1
			case boundary == 1:
				group, recording = group+1, recording+1
			default:
				clock++ // one lost sample
			}
			first, count := len(x), rapid.IntRange(1, 30).Draw(t, "count")
			for range count {
				if rapid.IntRange(0, 9).Draw(t, "change") == 0 {
					label++
				}
				// A ramp whose slope falls has its most extreme samples at the start.
				value := math.Round(1e5 / float64(len(x)-first+1))
				times, x, y = append(times, clock), append(x, value), append(y, strconv.Itoa(int(-value)))
				groups, labels, clock = append(groups, strconv.Itoa(group)), append(labels, fmt.Sprint("class", label)), clock+1
			}
			add := func(begin, count, labelEnd int) {
				w := cutWindow{FirstRow: begin + 1, LastRow: begin + count, Recording: recording}
				if labels[begin] == labels[labelEnd-1] {
					w.Label = labels[begin]
				}
				for i := range signal.Length {
					value := x[begin+min(max(i-(signal.Length-count)/2, 0), count-1)]
					w.Raw = append(w.Raw, -value, value)
				}
				expected = append(expected, w)
			}
			if signal.Clips && count <= 4*signal.Length {
				add(first, min(count, signal.Length), first+count)
				continue
			}
			for begin := first; begin+signal.Length <= first+count; begin += signal.Hop {
				add(begin, signal.Length, begin+signal.Length)
			}
		}
		table := data.NewTable(data.Numbers("time", times), data.Numbers("x", x), data.Strings("y", y), data.Strings("group", groups), data.Strings("label", labels))
		cutter := &data.Cutter{Signal: signal, Label: "label"}
		whole, err := cutter.Cut(table)
		if (err != nil) != (expected == nil) {
			t.Fatalf("Cut returned %v, expected %d windows", err, len(expected))
		} else if err != nil {
			return
		}
		if actual := listWindows(t, signal, whole); !reflect.DeepEqual(actual, expected) {
			t.Fatalf("Cut:\n%v\nexpected\n%v", actual, expected)
		}
		var streamed []cutWindow
		for batch, err := range cutter.Stream(sliceIntoBatches(table, rapid.IntRange(1, 40).Draw(t, "batch"))) {
			if err != nil {
				t.Fatal(err)
			}
			streamed = append(streamed, listWindows(t, signal, batch)...)
		}
		if !reflect.DeepEqual(streamed, expected) {
			t.Fatalf("Stream:\n%v\nexpected\n%v", streamed, expected)
		}
	})
}

func TestStreamYieldsWindowWithItsLastSample(t *testing.T) {
	table, readCount := data.NewTable(data.Numbers("x", make([]float64, 30))), 0
	batches := func(yield func(*data.Table, error) bool) {
		for batch := range sliceIntoBatches(table, 1) {
			if readCount++; !yield(batch, nil) {
				return
			}
		}
	}
	var yieldedAt []int
	for range (&data.Cutter{Signal: data.Signal{Channels: []string{"x"}, Length: 8, Hop: 10}}).Stream(batches) {
		yieldedAt = append(yieldedAt, readCount)
	}
	if expected := []int{8, 18, 28}; !slices.Equal(yieldedAt, expected) {
		t.Errorf("windows came after %v rows, expected %v", yieldedAt, expected)
	}
}

func TestClipIsCroppedToItsEnergy(t *testing.T) {
	x := make([]float64, 16)
	copy(x[10:], []float64{5, -7, 6, -4})
	signal := data.Signal{Channels: []string{"x"}, Length: 4, Hop: 2, Clips: true}
	windows, err := (&data.Cutter{Signal: signal}).Cut(data.NewTable(data.Numbers("x", x)))
	if err != nil {
		t.Fatal(err)
	}
	if actual, expected := listWindows(t, signal, windows), []cutWindow{{11, 14, 0, "", x[10:14]}}; !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestClockToleratesJitterAndFindsGapsAndOtherRates(t *testing.T) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Date(2024, 12, 31, 23, 59, 50, 0, time.UTC)
	format := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	for name, formatTime := range map[string]func(seconds float64) string{
		"seconds":      func(s float64) string { return fmt.Sprintf("%.3f", s) },
		"jitter":       func(s float64) string { return format(s + 0.004*random.Float64()) },
		"rounded":      func(s float64) string { return format(math.Round(s * 130)) },
		"nanoseconds":  func(s float64) string { return strconv.FormatInt(1.7e18+int64(s*1e9), 10) },
		"bursts of 5":  func(s float64) string { return format(math.Floor(s*20+1e-6)/20*0.99 + s*0.01) },
		"coarse clock": func(s float64) string { return format(math.Floor(s*4+1e-6) / 4) },
		"timestamps":   func(s float64) string { return start.Add(time.Duration(s * 1e9)).Format(time.RFC3339Nano) },
	} {
		record := func(rate float64) *data.Table {
			times := make([]string, 3000)
			for i := range times {
				times[i] = formatTime(float64(i)/rate + float64(i/2000)) // with a gap of a second
			}
			return data.NewTable(data.Strings("time", times), data.Numbers("x", make([]float64, len(times)))).From("log.csv", 1)
		}
		signal := data.Signal{Channels: []string{"x"}, Length: 100, Hop: 100, TimeColumn: "time"}
		if err := signal.FitClock(record(100)); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if segments, err := signal.FindSegments(record(102)); err != nil || !slices.Equal(segments, []data.Segment{{Length: 2000}, {Length: 1000}}) {
			t.Errorf("%s: segments %v and error %v, expected 2000 and 1000 samples", name, segments, err)
		}
		for _, rate := range []float64{50, 200} {
			if _, err := signal.FindSegments(record(rate)); err == nil || !strings.Contains(err.Error(), "log.csv: row 2: the sample rate differs") {
				t.Errorf("%s at %v Hz: got error %v", name, rate, err)
			}
		}
	}
}

func TestBuilderKeepsTimesPastDictionaryLimit(t *testing.T) {
	builder := data.NewBuilder(data.Layout{Names: []string{"time"}, Columns: 1})
	const rowCount = data.MaxDistinct + 5000
	for row := range int64(rowCount) {
		builder.Add(int(row)+2, []string{time.UnixMilli(1.7e12 + row).UTC().Format("2006-01-02 15:04:05.000")})
	}
	table := builder.Table().Slice(rowCount-6000, rowCount)
	getTime, err := table.Columns()[0].NewTimeReader()
	if err != nil {
		t.Fatal(err)
	}
	schema := data.Schema{Fields: []data.Field{{Name: "time.hour", Date: data.DateFeature{Column: "time", Part: data.Hour}}}}
	rows, err := schema.Bind(table)
	if text := table.Columns()[0].Text(5999); err != nil || rows.Value(5999, 0) != 22 || text != "2023-11-14 22:30:53.575" {
		t.Fatalf("the last row is %q, and binding its hour gives the error %v", text, err)
	}
	for row := range 6000 {
		if expected := 1.7e9 + float64(rowCount-6000+row)/1000; math.Abs(getTime(row)-expected) > 1e-6 {
			t.Fatalf("row %d has time %.6f, expected %.6f", row, getTime(row), expected)
		}
	}
}

func TestLayoutsGiveTimeMajorWindows(t *testing.T) {
	expected := [][]float64{{1, 10, 2, 20, 3, 30}, {4, 40, 5, math.NaN(), 6, 6e4}}
	arrays := map[data.ArrayLayout]*data.Table{
		data.ChannelsFirst: data.FromArray([]int32{1, 2, 3, 10, 20, 30, 4, 5, 6, 40, -1, 6e4}, 2, 3),
		data.ChannelsLast:  data.FromArray([]int32{1, 10, 2, 20, 3, 30, 4, 40, 5, -1, 6, 6e4}, 3, 2),
	}
	for layout, array := range arrays {
		windows, err := array.WithMissing("-1").WithLayout(layout)
		if err != nil {
			t.Fatal(err)
		}
		inferred, warnings, err := data.Infer(windows, data.InferOptions{})
		if err != nil || len(warnings) != 1 {
			t.Fatalf("%s: warnings %q and error %v, expected one warning on the missing sample", layout, warnings, err)
		}
		text, _ := json.Marshal(inferred)
		var schema data.Schema
		if err := json.Unmarshal(text, &schema); err != nil || !reflect.DeepEqual(&schema, inferred) || strings.Count(string(text), `"kind"`) != 2 {
			t.Fatalf("%s: error %v, or the schema changed in %s", layout, err, text)
		}
		peaked := data.Field{Name: "x1", Offset: 30, Typical: 30, Shift: -15, Min: 10, Max: 6e4, IsInteger: true, HasMissingSamples: true}
		if actual := schema.Channels()[1]; !reflect.DeepEqual(actual, peaked) {
			t.Errorf("%s: channel %+v, expected %+v", layout, actual, peaked)
		}
		for _, other := range arrays {
			rows, err := schema.Bind(other.Slice(1, 2))
			if err != nil {
				t.Fatal(err)
			}
			raw, encoded, reference := make([]float64, 6), make([]float32, 6), make([]float32, 6)
			rows.Raw(raw, 0)
			rows.Encode(encoded, 0)
			if schema.Encode(reference, expected[1]); fmt.Sprint(raw) != fmt.Sprint(expected[1]) || !slices.Equal(encoded, reference) {
				t.Errorf("%s: raw %v and encoded %v, expected %v and %v", layout, raw, encoded, expected[1], reference)
			}
		}
		wider, _ := schema.Bind(data.FromArray([]float64{-5, 0, 0, 0, 0, 0}, 2, 3))
		if extended := schema.Extend(wider, true); extended.Validate() != nil || extended.Fields[4].Min != -5 {
			t.Errorf("%s: Extend gave %+v", layout, extended.Fields)
		}
		if _, err := schema.Bind(data.FromArray(make([]int32, 6), 6)); err == nil {
			t.Errorf("%s: a flattened window, whose order is unknown, was accepted", layout)
		}
		if schema.Fields[3].Shift++; schema.Validate() == nil {
			t.Errorf("%s: a schema whose channel has two codings is valid", layout)
		}
	}
}

func TestChooseLayout(t *testing.T) {
	for _, test := range []struct {
		table    *data.Table
		expected data.ArrayLayout
	}{
		{data.FromArray([]uint8{}, 28, 28), data.Image},
		{data.FromArray([]float32{}, 8, 8), data.Image},
		{data.FromArray([]uint8{}, 32, 100), data.Image},
		{data.FromArray([]float32{}, 3, 32, 32), data.Image},
		{data.FromArray([]float32{}, 24, 51), data.ChannelsFirst},
		{data.FromArray([]uint8{}, 1, 4096), data.ChannelsFirst},
		{data.FromArray([]int16{}, 128, 6), data.ChannelsLast},
		{data.FromArray([]float32{}, 300), ""},
		{data.FromArray([]uint8{}, 784), ""},
	} {
		if actual := test.table.ChooseLayout(); actual != test.expected {
			t.Errorf("shape %v: got %q, expected %q", test.table.Shape(), actual, test.expected)
		}
	}
}

func FuzzSignalSchemaJSON(f *testing.F) {
	f.Add(`{"fields":[{"name":"x","kind":"numeric"}],"signal":{"channels":["x"],"length":4,"hop":2,"time_column":"t","sample_rate":1,"max_step":2}}`)
	table := data.NewTable(data.Numbers("x", make([]float64, 6)), data.Numbers("t", []float64{0, 1, 2, 3, 4, 5}))
	f.Fuzz(func(t *testing.T, text string) {
		var schema data.Schema
		if json.Unmarshal([]byte(text), &schema) != nil || schema.Signal == nil || schema.Validate() != nil {
			return
		}
		if windows, err := (&data.Cutter{Signal: *schema.Signal, Unnamed: schema.Unnamed, Missing: schema.Missing}).Cut(table); err == nil {
			if rows, err := schema.Bind(windows); err == nil {
				rows.Encode(make([]float32, schema.Width()), 0)
			}
		}
	})
}
