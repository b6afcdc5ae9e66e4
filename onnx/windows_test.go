package onnx

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

func TestSignalModelsMatchRuntime(t *testing.T) {
	models := map[string]*mmp.Model{}
	for _, family := range testmodel.SignalFamilies {
		m := family.New(1)
		models[family.Name] = &mmp.Model{Schema: m.Schema, Network: m.Network}
	}
	r, schema := rand.New(rand.NewPCG(7, 8)), models["unpooled"].Schema
	pad := &nn.Pad{Input: nn.Signal(schema.Signal.Length, 2), Before: 1, After: 1, IsZero: true}
	padded, window := pad.OutputShape(), nn.Window{X: nn.Axis{Size: 10, Stride: 2}}
	for name, op := range map[string]nn.Operator{
		"max of zero padding": &nn.Pool{Kind: nn.MaxPlus, Input: padded, Window: nn.Tile(1, 2)},
		"dilated pool":        &nn.Pool{Kind: nn.MinPlus, Input: padded, Window: nn.Window{X: nn.Axis{Size: 3, Dilation: 2}}},
		"groups of taps":      &nn.Convolution{Input: padded, Window: window, Kernel: randomGrouped(r, nn.Linear, 20, 4, 4)},
		"dense erosion":       &nn.Convolution{Input: padded, Window: window, Kernel: randomGrouped(r, nn.MinPlus, 20, 3, 1)},
		"saturated logarithm": &nn.Pointwise{Input: padded, Operator: &nn.Logarithm{Exponents: []int{-2, 4}, Octaves: 3}},
	} {
		models[name] = &mmp.Model{Schema: schema, Network: nn.Chain[nn.Operator](pad, op)}
	}
	for i := range 6 {
		kernel := randomLayer(r, nn.Kind(i%3), 20, 5)
		models[fmt.Sprint("sparse", i)] = &mmp.Model{Schema: schema, Network: nn.Chain[nn.Operator](pad, &nn.Convolution{Input: padded, Window: window, Kernel: kernel})}
	}
	models["counts"].Target = data.Target{Name: "y", Classes: []string{"no", "yes"}}
	assertRuntimeMatches(t, models)
}

func TestSignalGraphIsSmallAndTakesSamples(t *testing.T) {
	fixture := testmodel.NewLargeSignal(1)
	m := &mmp.Model{Schema: fixture.Schema, Network: fixture.Network}
	if size, limit := len(exported(t, m)), 8*m.Network.Count().Weights; size > limit {
		t.Errorf("the graph has %d bytes, expected at most %d", size, limit)
	}
	dims := exportedGraph(t, m).Graph.Input[0].Type.GetTensorType().Shape.Dim
	if len(dims) != 3 || dims[1].GetDimValue() != 256 || dims[2].GetDimValue() != 3 {
		t.Errorf("the input has the shape %v, expected [rows, 256, 3]", dims)
	}
}
