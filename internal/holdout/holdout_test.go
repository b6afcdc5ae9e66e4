package holdout

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A fixture is windows of 8 samples, with their classes.
type fixture struct {
	Windows
	rows    []int32
	classes []int
}

func (f *fixture) getClass(row int32) int { return f.classes[row] }

// addRecording appends a recording with count windows of each class in turn.
func (f *fixture) addRecording(hop, count int, classes ...int) {
	recording := int32(len(f.rows))
	for i := range count * len(classes) {
		f.Length, f.Starts, f.Recordings = 8, append(f.Starts, i*hop), append(f.Recordings, recording)
		f.rows, f.classes = append(f.rows, int32(len(f.rows))), append(f.classes, classes[i/count])
	}
}

func TestSplitNeverLeaks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := &fixture{IgnoresRecordings: rapid.Bool().Draw(t, "random"), ValidatesOnLatest: rapid.IntRange(0, 4).Draw(t, "time") == 0}
		hop, hasGroups := rapid.IntRange(1, 9).Draw(t, "hop"), rapid.Bool().Draw(t, "groups")
		for range rapid.IntRange(1, 12).Draw(t, "recordings") {
			f.addRecording(hop, rapid.IntRange(1, 15).Draw(t, "count"), rapid.SliceOfN(rapid.IntRange(0, 2), 1, 3).Draw(t, "classes")...)
			if group := rapid.Int32Range(0, 5).Draw(t, "group"); hasGroups {
				f.Groups = append(f.Groups, slices.Repeat([]int32{group}, len(f.rows)-len(f.Groups))...)
			}
		}
		folds, _ := f.Split(f.rows, f.getClass, 1)
		units, isHeldOut := f.ChooseUnits(f.rows, f.getClass), map[int32]bool{}
		for _, fold := range folds {
			for _, held := range fold.HeldOut {
				if isHeldOut[held] {
					t.Fatalf("row %d is held out twice", held)
				}
				isHeldOut[held] = true
				for _, trained := range fold.Train {
					unit := units[f.classes[held]]
					if f.Recordings[held] == f.Recordings[trained] && max(f.Starts[held]-f.Starts[trained], f.Starts[trained]-f.Starts[held]) < f.Length {
						t.Fatalf("held-out row %d overlaps training row %d", held, trained)
					} else if unit != Range && unit == units[f.classes[trained]] && f.getLabels(unit)[held] == f.getLabels(unit)[trained] {
						t.Fatalf("rows %d and %d share a %v", held, trained, unit)
					}
				}
			}
		}
	})
}

func TestFirstFoldCoversEveryClass(t *testing.T) {
	repeat := func(counts ...int) *fixture {
		f := new(fixture)
		for class, count := range counts {
			for range count {
				f.addRecording(4, 40, class)
			}
		}
		return f
	}
	logger := new(fixture)
	logger.addRecording(4, 100, 0, 1, 2)
	for name, test := range map[string]struct {
		*fixture
		unit     Unit // of the last class
		fraction float64
	}{
		"many recordings":           {repeat(20, 10, 15), Recording, 0.2},
		"two recordings each":       {repeat(2, 2, 2), Recording, 0.5},
		"two classes with two":      {repeat(9, 9, 9, 9, 9, 9, 2, 2), Recording, 0.22},
		"a class with one":          {repeat(10, 10, 1), Range, 0.2},
		"classes one after another": {logger, Range, 0.2},
	} {
		folds, err := test.Split(test.rows, test.getClass, 1)
		if err != nil {
			t.Fatal(err)
		}
		units, fraction := test.ChooseUnits(test.rows, test.getClass), float64(len(folds[0].HeldOut))/float64(len(test.rows))
		if unit := units[len(units)-1]; unit != test.unit || fraction < test.fraction-0.03 || fraction > test.fraction+0.03 {
			t.Errorf("%s: %.2f is held out by %v, expected %.2f by %v", name, fraction, unit, test.fraction, test.unit)
		}
		for _, side := range [][]int32{folds[0].Train, folds[0].HeldOut} {
			if classes := groupByClass(side, test.getClass); len(classes) < len(units) || slices.ContainsFunc(classes, func(rows []int32) bool { return rows == nil }) {
				t.Errorf("%s: a class is missing from one side", name)
			}
		}
	}
}

func TestBlocksSpanSeveralWindows(t *testing.T) {
	f := new(fixture)
	f.addRecording(1, 96, 0)
	f.addRecording(1, 10, 0)
	units, blocks := f.Cluster(f.rows)
	if units, blocks = slices.Compact(units), slices.Compact(blocks); len(units) != 2 || !slices.Equal(blocks, []int32{0, 32, 64, 96}) {
		t.Errorf("got units %v and blocks %v, expected 2 units, and blocks of 32 samples", units, blocks)
	}
}
