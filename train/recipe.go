package train

import (
	"cmp"
	"fmt"
	"strings"
)

// Linear specifies which values the weights of linear layers may take.
type Linear string

// The choices of linear weights. Only Float needs multiplications.
const (
	Pow2    Linear = "pow2"    // 0 and ±s … ±s/64, where each layer's scale s is a power of two
	Ternary Linear = "ternary" // 0 and ±s
	Signs   Linear = "signs"   // the fixed first layer [x, −x], and no other linear layer
	Float   Linear = "float"
)

// A Recipe has every hyperparameter for training one network.
type Recipe struct {
	Name   string `json:"name,omitzero"`   // a label; it has no effect
	Copies int    `json:"copies,omitzero"` // networks trained this way in a [Plan]; 0 means 1

	// From is set, to a digest of the network, if the recipe fine-tunes a model. It
	// then has no encoder or layers of its own, and Rate is relative to the size
	// of each layer's weights.
	From string `json:"from,omitzero"`

	// The encoder.
	Screen   int     `json:"screen,omitzero"` // if set, only this many encoded inputs are read: those most correlated with the target
	Segments int     `json:"segments"`        // segments of each numeric column; 1 leaves it unsegmented
	Bypass   bool    `json:"bypass,omitzero"` // a segmented column is also an unsegmented input, and its segments fit the residual
	Whiten   int     `json:"whiten,omitzero"` // principal components that replace the numeric columns
	Embed    int     `json:"embed,omitzero"`  // learned values that each column's segments are summed into
	Pool     int     `json:"pool,omitzero"`   // side of the squares of pixels that are averaged
	Clamp    float32 `json:"clamp,omitzero"`  // fraction of each column's range that is ignored at each end; the segments are then equal

	// The network.
	Layers  string  `json:"layers"` // as in "linear:256,min/2,max/2,linear"
	Linear  Linear  `json:"linear"`
	Levels  int     `json:"levels,omitzero"`  // magnitudes of a Pow2 weight, if fewer than 7
	Terms   int     `json:"terms,omitzero"`   // if set, Layers is "linear", and a Pow2 weight is a [PowerSum] of this many terms
	Columns int     `json:"columns,omitzero"` // if set, training drops all but this many columns, each category counting as one
	Gain    float32 `json:"gain,omitzero"`    // if set, each column has a learned gain, and its first weights learn this many times faster

	// Connectivity, if set, prunes each dense linear layer to about this many weights for each
	// of its inputs and outputs. In fine-tuning, any value keeps the fan-ins that the layers have.
	Connectivity float32 `json:"connectivity,omitzero"`
	IsUniform    bool    `json:"uniform,omitzero"` // as in [Sparsity]
	Damping      float32 `json:"damping,omitzero"` // the strength of [Damping]

	// ActivationBits is the width of the integer program that the network is validated and saved
	// with: 8, 16 or 32. Zero means 32.
	ActivationBits int `json:"activation_bits,omitzero"`

	Tropical Tropical `json:"tropical,omitzero"`
	Signal   Signal   `json:"signal,omitzero"`

	// The optimizer: AdamW, with a warm-up and a cosine decay.
	Steps int     `json:"steps"`
	Batch int     `json:"batch"`
	Rate  float32 `json:"rate"`
	Decay float32 `json:"decay,omitzero"`

	// Regularization.
	Lasso     float32 `json:"lasso,omitzero"`     // [Lasso.First]; the later layers get a third of it
	Clip      float32 `json:"clip,omitzero"`      // if set, the part of an error beyond about this many deviations of the target only shifts all predictions
	Trees     int     `json:"trees,omitzero"`     // if set, the network learns what this many extra trees predict for synthetic rows; ignored with weights, robustness or another loss
	Noise     float32 `json:"noise,omitzero"`     // deviation added to each feature, as a fraction of its range
	Smoothing float32 `json:"smoothing,omitzero"` // fraction of each label that is spread over all classes
	Distort   float32 `json:"distort,omitzero"`   // strength of the random warps of an image
	Caution   float32 `json:"caution,omitzero"`   // robust training multiplies Guarantees.Robust by this; 0 means 1
}

// String lists the settings that distinguish the default recipes, under their JSON keys.
func (r Recipe) String() string {
	var settings []string
	add := func(isShown bool, format string, value any) {
		if isShown {
			settings = append(settings, fmt.Sprintf(format, value))
		}
	}
	add(r.From != "", "rate=%.2g", r.Rate)
	add(r.Screen > 0, "screen=%d", r.Screen)
	add(r.From == "" && r.Signal == Signal{}, "segments=%d", r.Segments)
	add(r.Signal.Inputs != "", "inputs=%s", r.Signal.Inputs)
	add(r.Signal.Filters > 0, "filters=%d", r.Signal.Filters)
	first, _, _ := strings.Cut(r.Layers, ",")
	add(r.Signal.Inputs != "", "%s", first)
	add(r.From == "" && r.Signal == Signal{}, "layers=%s", abbreviateLayers(r.Layers))
	add(r.Signal.Shift > 0, "shift=%.2g", r.Signal.Shift)
	add(r.Signal.Warp > 0, "warp=%.2g", r.Signal.Warp)
	add(r.Whiten > 0, "whiten=%d", r.Whiten)
	add(r.Embed > 0, "embed=%d", r.Embed)
	add(r.Trees > 0, "trees=%d", r.Trees)
	add(r.Pool > 1, "pool=%d", r.Pool)
	add(r.Levels > 0, "levels=%d", r.Levels)
	add(r.Connectivity > 0 && r.From == "", "connectivity=%.3g", r.Connectivity)
	add(r.IsUniform, "uniform=%t", r.IsUniform)
	add(r.Columns > 0, "columns=%d", r.Columns)
	add(r.Distort > 0, "distort=%.2g", r.Distort)
	add(r.Noise > 0, "noise=%.2g", r.Noise)
	add(r.Decay > 0 && r.Signal == Signal{}, "decay=%.2g", r.Decay)
	add(r.ActivationBits > 0, "activation_bits=%d", r.ActivationBits)
	return strings.Join(settings, " ")
}

// abbreviateLayers returns "linear" for layers with no min or max, and otherwise their stated widths, as in "48-48".
func abbreviateLayers(layers string) string {
	if !strings.Contains(layers, "min") && !strings.Contains(layers, "max") {
		return "linear"
	}
	var widths []string
	for entry := range strings.SplitSeq(layers, ",") {
		if _, width, ok := strings.Cut(entry, ":"); ok {
			widths = append(widths, width)
		}
	}
	return cmp.Or(strings.Join(widths, "-"), layers)
}

// Tropical has a recipe's settings for dense min and max layers; see [IsDenseTropical].
type Tropical struct {
	Samples   bool    `json:"samples,omitzero"`   // initialize them with [Prototypes]
	Soften    float32 `json:"soften,omitzero"`    // if set, the temperature of [Annealing]
	Normalize int     `json:"normalize,omitzero"` // if set, the interval of [Normalization]
	Rate      float32 `json:"rate,omitzero"`      // their learning rate, relative to the recipe's
	Sharpen   float32 `json:"sharpen,omitzero"`   // [Config.LogitScale]
	Prune     bool    `json:"prune,omitzero"`     // apply [PruneUnselected]
}

// Signal has a recipe's settings for windows of a signal. It sets either Inputs or Filters.
type Signal struct {
	Inputs SignalInputs `json:"inputs,omitzero"` // what Recipe.Layers read

	// Filters, if set, replaces Recipe.Layers by one linear layer. It reads how often the responses
	// of this many fixed random filters exceed thresholds. Recipe.Rate is divided by the number of those counts.
	Filters int `json:"filters,omitzero"`

	// Weight multiplies a classifier's scores in the mean of a [Plan]; 0 means 1.
	Weight float32 `json:"weight,omitzero"`

	// Augmentation of the windows.
	Shift float32 `json:"shift,omitzero"` // the largest shift in time, as a fraction of the length
	Warp  float32 `json:"warp,omitzero"`  // strength of the random stretches and warps of time
}

// IsAugmented reports whether training distorts the windows.
func (s Signal) IsAugmented() bool { return s.Shift > 0 || s.Warp > 0 }

// SignalInputs names the channels that an encoder derives from each channel of a signal.
type SignalInputs string

// The choices of derived channels.
const (
	Samples     SignalInputs = "samples"     // x[t]
	Differences SignalInputs = "differences" // x[t] and x[t] − x[t−1]
	Logarithms  SignalInputs = "logarithms"  // those two, and the signed logarithm of each
	FilterBank  SignalInputs = "filter-bank" // the logarithm of the amplitude in each of 16 frequency bands
)
