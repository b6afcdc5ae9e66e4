package search

import (
	"reflect"
	"slices"
	"testing"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

// FuzzFlags reads text as both a list of layers and an EPS. Layers must join up and keep within
// the limits, and an EPS must read back as it is written.
func FuzzFlags(f *testing.F) {
	for _, seed := range []string{"linear:256,min/2,max/2,linear", "linear, min:8, max", "max/3", "0.05", "age=1,a,b=c=2e3,*=0"} {
		f.Add(seed, uint16(5), uint8(1), false)
		f.Add(seed, uint16(0), uint8(0), true)
	}
	f.Fuzz(func(t *testing.T, text string, moreInputs uint16, moreOutputs uint8, signs bool) {
		width, outputs, weights := 1+int(moreInputs), 1+int(moreOutputs), 0
		specs, err := parseLayers(text)
		if again, _ := parseLayers(specs.String()); !slices.Equal(specs, again) {
			t.Errorf("%v reads back as %v", specs, again)
		}
		if shapes, resolveErr := specs.resolve(width, outputs, signs); err == nil && resolveErr == nil {
			for i, s := range shapes {
				if s.inputs != width || s.outputs < 1 || s.inputs%s.groups != 0 || s.outputs%s.groups != 0 {
					t.Fatalf("layer %d is %+v after %d values", i, s, width)
				}
				if width = s.outputs; i > 0 || !signs {
					weights += s.countWeights()
				}
			}
			if width != outputs || weights > maxWeights {
				t.Errorf("%d outputs for %d, and %d weights", width, outputs, weights)
			}
		}

		var eps, again verify.Eps
		if eps.UnmarshalText([]byte(text)) == nil {
			if err := again.UnmarshalText([]byte(eps.String())); err != nil || !reflect.DeepEqual(eps, again) {
				t.Errorf("%+v is written as %q, which gives %+v, %v", eps, eps, again, err)
			}
		}
	})
}

// FuzzSignalLayers expects either an error or a valid network of the requested shapes.
func FuzzSignalLayers(f *testing.F) {
	f.Add("conv:8:size=9:stride=2,max-pool:2,relu,min-conv:size=3:dilation=2:groups=all,max+sum-pool,linear:4,max/2,linear", uint8(40), uint8(2))
	f.Add("sum-pool:3:stride=1,max", uint8(2), uint8(0))
	f.Fuzz(func(t *testing.T, text string, moreLength, moreChannels uint8) {
		input := nn.Signal(1+int(moreLength), 1+int(moreChannels))
		if body, err := buildSignalBody(text, input, 3); err == nil && (body.Validate() != nil || body.Inputs() != input.Size() || body.Outputs() != 3) {
			t.Errorf("for the input %v, got\n%v", input, body)
		}
	})
}
