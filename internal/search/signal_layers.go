package search

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/nn"
)

// A windowSpec is an entry of Recipe.Layers that slides over a signal, as in "conv:32:size=9:stride=2".
type windowSpec struct {
	name   string // "conv", "pool" or "relu"
	kinds  []nn.Kind
	number int // the output channels of a convolution, or the size of a pool; 0 if it is not given
	axis   nn.Axis
	groups int // 0 stands for one for each input channel
}

// windowKinds has the kinds that can precede "-conv" or "-pool".
var windowKinds = map[string]nn.Kind{"sum": nn.Linear, "min": nn.MinPlus, "max": nn.MaxPlus}

// isWindowEntry reports whether an entry of Recipe.Layers is meant as a [windowSpec].
func isWindowEntry(entry string) bool {
	name, _, _ := strings.Cut(strings.TrimSpace(entry), ":")
	return name == "relu" || strings.HasSuffix(name, "conv") || strings.HasSuffix(name, "pool")
}

func parseWindowSpec(entry string) (windowSpec, error) {
	s := windowSpec{groups: 1}
	parts := strings.Split(strings.TrimSpace(entry), ":")
	kinds, name, hasKinds := strings.Cut(parts[0], "-")
	if !hasKinds {
		kinds, name = "sum", kinds
	}
	s.name = name
	for text := range strings.SplitSeq(kinds, "+") {
		kind, ok := windowKinds[text]
		if s.kinds = append(s.kinds, kind); !ok {
			s.name = ""
		}
	}
	var fields map[string]*int
	switch {
	case s.name == "conv" && len(s.kinds) == 1:
		fields = map[string]*int{"": &s.number, "size": &s.axis.Size, "stride": &s.axis.Stride, "dilation": &s.axis.Dilation, "groups": &s.groups}
	case s.name == "pool" && hasKinds && len(s.kinds) == 1:
		fields = map[string]*int{"": &s.number, "stride": &s.axis.Stride, "dilation": &s.axis.Dilation}
	case s.name == "pool" && hasKinds, s.name == "relu" && !hasKinds:
	default:
		return s, errors.New("expected conv, min-conv, max-conv, min-pool, max-pool, sum-pool, a pool of several kinds such as max+sum-pool, or relu")
	}
	for _, part := range parts[1:] {
		key, value, hasKey := strings.Cut(part, "=")
		if !hasKey {
			key, value = "", part
		}
		field, ok := fields[key]
		if !ok {
			return s, fmt.Errorf("%s does not take the setting %q", parts[0], part)
		}
		if *field, _ = strconv.Atoi(value); part != "groups=all" && (*field < 1 || *field > maxWidth) {
			return s, fmt.Errorf("the setting %q must be a number from 1 to %d", part, maxWidth)
		}
	}
	if s.name == "pool" {
		if s.number == 0 && s.axis != (nn.Axis{}) {
			return s, errors.New("a pool with a stride or a dilation needs a size, as in max-pool:3:stride=2")
		}
		s.axis.Size, s.axis.Stride = s.number, cmp.Or(s.axis.Stride, s.number)
	}
	s.axis = nn.Window{X: s.axis}.Normalize().X
	return s, nil
}

// appendTo appends the entry's operators, with weights of 0.
func (s windowSpec) appendTo(b *preprocess.SignalBuilder) error {
	channels := b.Shape.Channels
	switch {
	case s.name == "relu":
		b.AddPointwise(nn.NewBias(make([]float32, channels)))
		b.AddPointwise(nn.Clamp(channels, 0, nn.MinPlus.Zero()))
	case s.name == "pool" && s.number == 0:
		b.AddGlobalPool(s.kinds...)
	case s.name == "pool":
		pool := &nn.Pool{Kind: s.kinds[0], Input: b.Shape, Window: nn.Window{X: s.axis}}
		if pool.Kind == nn.Linear {
			pool.Scale = preprocess.ComputeMeanScale(s.number)
		}
		b.Add(pool)
	default:
		outputs, groups := cmp.Or(s.number, channels), cmp.Or(s.groups, channels)
		if channels%groups != 0 || outputs%groups != 0 {
			return fmt.Errorf("its %d input and %d output channels do not split into %d groups", channels, outputs, groups)
		}
		if channels/groups*s.axis.Size*outputs > maxWeights {
			return fmt.Errorf("it has more than the limit of %d weights", maxWeights)
		}
		// Zeros mark the ends for later layers, but would be a step in the signal itself.
		b.AddPadding(s.axis, s.kinds[0] == nn.Linear && len(b.Operators) > 0)
		b.AddConvolution(nn.Grouped(s.kinds[0], channels*s.axis.Size, outputs, groups, nil), s.axis)
	}
	return b.Operators[len(b.Operators)-1].Validate()
}

// buildSignalBody returns the network of a list of layers, with weights of 0. The entries that
// slide come first, and the others read all of their outputs as one vector.
func buildSignalBody(layers string, input nn.Shape, outputCount int) (*nn.Network, error) {
	entries, b := strings.Split(layers, ","), &preprocess.SignalBuilder{Shape: input}
	for ; len(entries) > 0 && isWindowEntry(entries[0]); entries = entries[1:] {
		spec, err := parseWindowSpec(entries[0])
		if err == nil {
			err = spec.appendTo(b)
		}
		if err != nil {
			return nil, fmt.Errorf("layer %q: %w", entries[0], err)
		}
	}
	if index := slices.IndexFunc(entries, isWindowEntry); index >= 0 {
		return nil, fmt.Errorf("layer %q must come before %q, whose outputs have no positions", entries[index], entries[0])
	} else if len(entries) == 0 {
		return nil, errors.New("the layers must end with one that gives the scores, as in max+sum-pool,linear")
	}
	specs, err := parseLayers(strings.Join(entries, ","))
	if err != nil {
		return nil, err
	}
	shapes, err := specs.resolve(b.Shape.Size(), outputCount, false)
	if err != nil {
		return nil, err
	}
	for _, s := range shapes {
		b.Add(nn.Grouped(s.kind, s.inputs, s.outputs, s.groups, nil))
	}
	if shapes[len(shapes)-1].kind == nn.Linear {
		b.Add(nn.NewBias(make([]float32, outputCount)))
	}
	return nn.New(b.Operators...)
}
