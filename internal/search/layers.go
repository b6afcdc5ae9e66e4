package search

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// Limits on the layers that can be trained.
const (
	maxWidth   = 1 << 16
	maxWeights = 1 << 26
)

// A shape is a layerSpec with its widths resolved.
type shape struct {
	kind                    nn.Kind
	inputs, outputs, groups int
}

func (s shape) countWeights() int { return s.inputs / s.groups * s.outputs }

// A layerSpec is one entry of Recipe.Layers. It has a width, a group size or neither.
type layerSpec struct {
	kind             nn.Kind
	width, groupSize int
}

type layerSpecs []layerSpec

func (s layerSpec) String() string {
	switch {
	case s.width > 0:
		return fmt.Sprint(s.kind, ":", s.width)
	case s.groupSize > 0:
		return fmt.Sprint(s.kind, "/", s.groupSize)
	}
	return s.kind.String()
}

// String is the inverse of parseLayers.
func (specs layerSpecs) String() string {
	entries := make([]string, len(specs))
	for i, s := range specs {
		entries[i] = s.String()
	}
	return strings.Join(entries, ",")
}

// parseLayers reads a list such as "linear:256,min/2,max/2,linear".
func parseLayers(text string) (specs layerSpecs, err error) {
	for entry := range strings.SplitSeq(text, ",") {
		var s layerSpec
		entry = strings.TrimSpace(entry)
		kind, digits, hasNumber := strings.Cut(entry, ":")
		field := &s.width
		if !hasNumber {
			kind, digits, hasNumber = strings.Cut(entry, "/")
			field = &s.groupSize
		}
		if err := s.kind.UnmarshalText([]byte(kind)); err != nil {
			return nil, fmt.Errorf("layer %q: %w, as in linear:256 or max/2", entry, err)
		}
		if *field, err = strconv.Atoi(digits); hasNumber && (err != nil || *field < 1 || s.width > maxWidth) {
			return nil, fmt.Errorf("layer %q: write KIND:OUTPUTS or KIND/GROUP with a number from 1 to %d, as in linear:256 or max/2", entry, maxWidth)
		}
		specs = append(specs, s)
	}
	return specs, nil
}

// resolve returns the shapes of the layers in a network with the given widths at its
// two ends. With signs, the first layer is [x, −x].
func (specs layerSpecs) resolve(inputs, outputs int, signs bool) (shapes []shape, err error) {
	weightCount := 0
	for i, spec := range specs {
		isSigns, isLast := signs && i == 0, i == len(specs)-1
		s := shape{spec.kind, inputs, spec.width, 1}
		switch {
		case spec.groupSize > 0:
			s.outputs, s.groups = inputs/spec.groupSize, max(inputs/spec.groupSize, 1)
		case spec.width == 0 && isSigns:
			s.outputs = 2 * inputs
		case spec.width == 0 && isLast:
			s.outputs = outputs
		}
		if !isSigns {
			weightCount += s.countWeights()
		}
		switch {
		case spec.groupSize > 0 && inputs%spec.groupSize != 0:
			err = fmt.Errorf("its %d inputs do not split into groups of %d", inputs, spec.groupSize)
		case s.outputs == 0:
			err = fmt.Errorf("only the last layer may leave out its width, as in %v:64", s.kind)
		case isSigns && s != shape{nn.Linear, inputs, 2 * inputs, 1}:
			err = fmt.Errorf("with signs it must be linear, with %d outputs", 2*inputs)
		case signs && i > 0 && s.kind == nn.Linear:
			err = errors.New("with signs only the first layer is linear")
		case isLast && s.outputs != outputs:
			err = fmt.Errorf("it gives %d outputs where the target needs %d; end with a bare linear, min or max", s.outputs, outputs)
		case weightCount > maxWeights:
			err = fmt.Errorf("it takes the network past the limit of %d weights", maxWeights)
		}
		if err != nil {
			return nil, fmt.Errorf("layer %q: %w", spec, err)
		}
		shapes, inputs = append(shapes, s), s.outputs
	}
	return shapes, nil
}

// scaleWidths returns r, which is valid, with each stated width multiplied by factor, as
// far as the groups that follow allow. Later layers round up before earlier ones do,
// which makes the steps in size smaller. Connectivity grows with the root of the factor.
func scaleWidths(r train.Recipe, factor float64) train.Recipe {
	specs, _ := parseLayers(r.Layers)
	position := 0
	for i := range specs {
		if specs[i].width == 0 {
			continue
		}
		multiple := 1
		for k := i + 1; k < len(specs) && specs[k].groupSize > 0; k++ {
			multiple *= specs[k].groupSize
		}
		multiple, position = max(multiple, 2), position+1
		specs[i].width = multiple * max(int(factor*float64(specs[i].width)/float64(multiple)+1-1/float64(position)), 1)
	}
	r.Layers = specs.String()
	return scaleConnectivity(r, math.Sqrt(factor))
}
