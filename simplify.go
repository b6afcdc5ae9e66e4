package mmp

import (
	"cmp"
	"errors"
	"iter"
	"math"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// DefaultCollapseLimit is the most min units that an exact collapse may have,
// unless [SimplifyOptions] says otherwise.
const DefaultCollapseLimit = 4096

// SimplifyOptions adjusts [Model.Simplify]. With none set, the model's float
// answers stay the same for every input, up to rounding.
type SimplifyOptions struct {
	// On, if set, allows changes that keep the answers only on its rows.
	On *data.Table

	// Collapse turns a Type II network into an LMM: one that is exact everywhere
	// if that has at most Limit min units, and otherwise one that is exact on the
	// rows of On. Without those rows the error is then [nn.ErrTooWide]. The LMM
	// can be larger than the network.
	Collapse bool
	Limit    int
}

// Simplify returns a model with a simpler network, and reports whether it
// answers as m does everywhere rather than only on the rows of options.On.
//
// Unless options.Collapse is set, the result has no more weights than m, and its
// integer program has no more bytes. It meets m.Budget if m does. It may therefore be a copy of m.
//
// The equality is that of the float model. [Model.Integer] chooses its scales and
// rounding from the network, so the integer program's answers can differ.
//
// A signal model with convolutions is an error.
func (m *Model) Simplify(options SimplifyOptions) (simple *Model, everywhere bool, err error) {
	if err := m.Validate(); err != nil {
		return nil, false, err
	}
	if m.hasSignalNetwork() {
		return nil, false, errors.New("a signal model cannot be simplified, since every position of its window shares each weight; for a smaller model, train with FitOptions.MaxBytes")
	}
	var rows iter.Seq[[]float32]
	if options.On != nil && (m.Anomaly != nil || m.HasUnknownClass) {
		return nil, false, errors.New("pruning by some rows would change which other rows raise an alarm; for a smaller model, train with FitOptions.MaxBytes")
	} else if options.On != nil {
		bound, err := m.Schema.Bind(options.On)
		if err != nil {
			return nil, false, err
		}
		if bound.Len() == 0 {
			return nil, false, errors.New("the table to simplify on has no rows")
		}
		rows = encodedRows(bound, m.Schema.Width())
	}

	if options.Collapse {
		return m.collapse(cmp.Or(options.Limit, DefaultCollapseLimit), rows)
	}

	// Fewer weights can take more bytes: the program stores a layer with gaps
	// differently, and may round it more finely.
	simple, everywhere = m.WithNetwork(m.Network.Clone()), true
	if candidate := m.WithNetwork(m.Network.Simplify()); candidate.isNoLargerThan(simple) {
		simple = candidate
	}
	if rows != nil {
		if candidate := m.WithNetwork(m.Network.SimplifyOn(rows)); candidate.isNoLargerThan(simple) {
			simple, everywhere = candidate, false
		}
	}
	return simple, everywhere, nil
}

func (m *Model) isNoLargerThan(other *Model) bool {
	return m.Network.Count().Weights <= other.Network.Count().Weights && m.countProgramBytes() <= other.countProgramBytes() &&
		(m.meetsBudget() || !other.meetsBudget())
}

// meetsBudget can turn false when weights are removed, since irregular layers need more code.
func (m *Model) meetsBudget() bool {
	if m.Budget.Chip == "" {
		return true
	}
	_, err := m.MeasureCost("")
	return err == nil
}

// countProgramBytes returns math.MaxInt for a model with no integer program, so
// that losing the program counts as growth.
func (m *Model) countProgramBytes() int {
	integer, err := m.Integer()
	if err != nil {
		return math.MaxInt
	}
	return integer.Program().Bytes()
}

// collapse returns an LMM that is exact everywhere if that has at most limit min
// units, and otherwise one that is exact on rows, which may be nil.
func (m *Model) collapse(limit int, rows iter.Seq[[]float32]) (lmm *Model, everywhere bool, err error) {
	simplified := m.Network.Simplify()
	net, err := simplified.Collapse(limit)
	everywhere = err == nil
	if errors.Is(err, nn.ErrTooWide) && rows != nil {
		net, err = simplified.CollapseOn(rows)
	}
	if err != nil {
		return nil, false, err
	}
	return m.WithNetwork(net), everywhere, nil
}

// encodedRows yields each row's inputs, in memory that the next one reuses.
func encodedRows(rows *data.Rows, width int) iter.Seq[[]float32] {
	return func(yield func([]float32) bool) {
		x := make([]float32, width)
		for row := range rows.Len() {
			if rows.Encode(x, row); !yield(x) {
				return
			}
		}
	}
}

// hasSignalNetwork reports whether the network slides over a signal, and so may be too large to flatten.
func (m *Model) hasSignalNetwork() bool { return m.Schema.Signal != nil && m.Network.IsConvolutional() }
