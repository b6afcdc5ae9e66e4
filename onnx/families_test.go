package onnx

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/testmodel"
)

func TestEveryOperatorMatchesRuntime(t *testing.T) {
	models := map[string]*mmp.Model{}
	for _, family := range append(slices.Clip(testmodel.Families), testmodel.Custom) {
		for seed := range max(map[string]uint64{"operators": 60}[family.Name], 2) {
			m := family.New(seed)
			models[fmt.Sprint(family.Name, "_", seed)] = &mmp.Model{Schema: plainSchema(m.Inputs()), Network: m.Network}
		}
	}
	assertRuntimeMatches(t, models)
}
