package nn

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// Kind says how a layer combines its inputs.
type Kind uint8

// The three kinds of layer.
const (
	Linear Kind = iota
	MinPlus
	MaxPlus
)

var kindNames = []string{Linear: "linear", MinPlus: "min", MaxPlus: "max"}

// String returns "linear", "min" or "max".
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", k)
	}
	return kindNames[k]
}

// MarshalText returns the kind's name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads the name that [Kind.String] gives.
func (k *Kind) UnmarshalText(text []byte) error {
	i := slices.Index(kindNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown layer kind %q; use linear, min or max", text)
	}
	*k = Kind(i)
	return nil
}

// Zero returns the weight of an input that has no effect: 0, +∞ or −∞.
func (k Kind) Zero() float32 {
	switch k {
	case MinPlus:
		return float32(math.Inf(1))
	case MaxPlus:
		return float32(math.Inf(-1))
	}
	return 0
}

// One returns the weight that passes an input on unchanged: 1 in a linear
// layer and 0 in a tropical one.
func (k Kind) One() float32 {
	if k == Linear {
		return 1
	}
	return 0
}

// IsBetter reports whether a is strictly less than b for MinPlus, or strictly greater for MaxPlus.
func (k Kind) IsBetter(a, b float32) bool {
	if k == MinPlus {
		return a < b
	}
	return a > b
}

func (k Kind) validate() error {
	if k > MaxPlus {
		return fmt.Errorf("Kind must be Linear, MinPlus or MaxPlus, got %v", k)
	}
	return nil
}

func (k Kind) op() kernel.Op {
	return [...]kernel.Op{Linear: kernel.Sum, MinPlus: kernel.Min, MaxPlus: kernel.Max}[k]
}
