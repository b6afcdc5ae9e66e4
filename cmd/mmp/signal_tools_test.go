package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// The script's m.mmp scores a window of 4 samples as the maximum of u, minus the sum of v.
func TestToolsOnASignalModel(t *testing.T) {
	schema, err := data.NewSignalSchema(data.Signal{Channels: []string{"u", "v"}, Length: 4, Hop: 2}, []data.Field{{Min: -10, Max: 10}, {Min: -10, Max: 10}})
	if err != nil {
		t.Fatal(err)
	}
	m := &mmp.Model{Schema: schema, Target: data.Target{Name: "state", Classes: []string{"rest", "move"}}, Network: nn.Chain[nn.Operator](
		&nn.GlobalPool{Input: nn.Signal(4, 2), Kinds: []nn.Kind{nn.MaxPlus, nn.Linear}, Scale: 1},
		nn.Dense(nn.Linear, 4, 1, []float32{1, 0, 0, -1}),
	)}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/signal_tools",
		RequireExplicitExec: true,
		Setup:               func(env *testscript.Env) error { return m.Save(filepath.Join(env.WorkDir, "m.mmp")) },
	})
}
