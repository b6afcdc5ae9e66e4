package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// The script's m.mmp predicts "size" = u + v and "=time" = 1.6e9 − 2v.
func TestSeveralOutputs(t *testing.T) {
	network, err := nn.New(nn.Dense(nn.Linear, 2, 2, []float32{1, 1, 0, -2}), nn.Identity(nn.Linear, 2))
	if err != nil {
		t.Fatal(err)
	}
	m := &mmp.Model{
		Schema:  &data.Schema{Fields: []data.Field{{Name: "u", Max: 10}, {Name: "v", Max: 10}}},
		Network: network,
		Target:  data.Target{Outputs: []data.TargetColumn{{Name: "size"}, {Name: "=time", Offset: 1.6e9}}},
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/multioutput",
		RequireExplicitExec: true,
		Setup:               func(env *testscript.Env) error { return m.Save(filepath.Join(env.WorkDir, "m.mmp")) },
	})
}
