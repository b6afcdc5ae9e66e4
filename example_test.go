package mmp_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

// pumps returns a table of pumps that fail when they are hot, and sooner if they are old.
func pumps() *data.Table {
	var heat []float64
	var age, state []string
	for i := range 200 {
		heat = append(heat, float64(20+i*37%80))
		age = append(age, []string{"new", "old"}[i/3%2])
		if heat[i] > 80 || heat[i] > 55 && age[i] == "old" {
			state = append(state, "failing")
		} else {
			state = append(state, "fine")
		}
	}
	return data.NewTable(data.Numbers("heat", heat), data.Strings("age", age), data.Strings("state", state))
}

func Example() {
	m, err := mmp.Fit(context.Background(), pumps(), "state", nil)
	if err != nil {
		log.Fatal(err)
	}
	path := filepath.Join(os.TempDir(), fmt.Sprint("pumps", os.Getpid(), ".mmp"))
	defer os.Remove(path)
	if err := m.Save(path); err != nil {
		log.Fatal(err)
	}

	if m, err = mmp.Load(path); err != nil {
		log.Fatal(err)
	}
	for _, age := range []string{"new", "old"} {
		p, err := m.PredictRecord(map[string]any{"heat": 68, "age": age})
		fmt.Println(age, p.Label, err)
	}
	// Output:
	// new fine <nil>
	// old failing <nil>
}

func ExampleFit() {
	options := &mmp.FitOptions{Positive: "failing", Increasing: []string{"heat"}, MaxBytes: 200}
	m, err := mmp.Fit(context.Background(), pumps(), "state", options)
	if err != nil {
		log.Fatal(err)
	}
	integer, err := m.Integer()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Trends()[0], integer.Program().Bytes() <= 200, m.Network.Count().Multiplications)
	// Output: increasing true 0
}

func ExampleModel_PredictTable() {
	m, err := mmp.Fit(context.Background(), pumps(), "state", nil)
	if err != nil {
		log.Fatal(err)
	}
	predictions, err := m.PredictTable(data.NewTable(
		data.Strings("age", []string{"old", "never seen"}),
		data.Numbers("heat", []float64{30, 95}),
	))
	if err != nil {
		log.Fatal(err)
	}
	for row, p := range predictions.All() {
		fmt.Println(row, p)
	}
	// Output:
	// 0 fine
	// 1 failing
}
