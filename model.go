package mmp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A Model is a network together with the meaning of its inputs and outputs.
//
// It is safe for concurrent use. The first prediction compiles the network, so
// its fields must not change after that; [Model.WithNetwork] makes a copy
// whose fields may.
type Model struct {
	Schema  *data.Schema
	Network *nn.Network

	// Target describes the predicted columns. It has no names after an import.
	// Each output of a regression's network is in the units of its column,
	// minus that column's Offset.
	Target data.Target

	// Temperature divides the scores on their way to probabilities. Zero
	// means 1.
	Temperature float64

	// ScoreShift is added to the single score of two classes on its way to a
	// probability. It undoes a decision threshold folded into the network, or
	// the balancing of the classes in training.
	ScoreShift float64

	// ClassShifts does the same for a model with a score for each class. Nil
	// means zeros.
	ClassShifts []float64

	// Multilabel makes each score the logit of an independent probability, as
	// in an imported network that ends in a Sigmoid over several outputs.
	Multilabel bool

	// Anomaly is set in an anomaly model. Its classes are [NormalClass] and [AnomalyClass], and its one
	// score is the distance to the nearest prototype minus a threshold. It has no probabilities.
	Anomaly *AnomalyLabels

	// HasUnknownClass says that the last class stands for rows unlike those of training. Its score exceeds
	// the highest other one by a multiple of the score that an anomaly model would give.
	HasUnknownClass bool

	// ActivationBits is the width of the values between the layers of the integer
	// program: 8, 16 or 32. Zero means 32.
	ActivationBits int

	// Budget is the chip that the model was trained for, if any, with its limits.
	// The exported C meets them.
	Budget chip.Budget

	// Training tells how the model was made. It is nil after an import.
	Training *train.Report

	// OutOfFold is set by [Fit] for FitOptions.OutOfFold, unless its context ended first. It is not saved.
	OutOfFold *OutOfFold

	program  *fixed.Program // set by Integer
	compiled struct {
		sync.Once
		*engine
		err error
	}
	boxBatches sync.Pool // of idle boxBatch values, whose provers are costly to compile
	explainer  struct {
		sync.Once
		*Explainer
		err error
	}
	softmax struct {
		sync.Once
		*fixed.Softmax
	}
}

// WithNetwork returns a copy of the model that runs n, in floats. It shares the
// schema and everything else with m, except OutOfFold.
func (m *Model) WithNetwork(n *nn.Network) *Model {
	return &Model{
		Schema: m.Schema, Network: n, Target: m.Target, Training: m.Training,
		Temperature: m.Temperature, ScoreShift: m.ScoreShift, ClassShifts: m.ClassShifts, Multilabel: m.Multilabel,
		Anomaly: m.Anomaly, HasUnknownClass: m.HasUnknownClass, ActivationBits: m.ActivationBits, Budget: m.Budget,
	}
}

// Validate reports the first part of the model that is unusable or that does
// not fit the others.
func (m *Model) Validate() error {
	if m.Schema == nil || m.Network == nil {
		return errors.New("the model needs both a schema and a network")
	}
	if err := m.Schema.Validate(); err != nil {
		return err
	}
	if err := m.Target.Validate(); err != nil {
		return err
	}
	if err := m.Network.Validate(); err != nil {
		return err
	}
	switch classes := len(m.Target.Classes); {
	case m.Network.Inputs() != m.Schema.Width():
		return fmt.Errorf("the network takes %d inputs, but the schema gives %d", m.Network.Inputs(), m.Schema.Width())
	case classes > 0 && m.Outputs() != classes && !m.isMargin():
		return fmt.Errorf("the network has %d outputs for %d classes", m.Outputs(), classes)
	case len(m.Target.Outputs) > 0 && m.Outputs() != len(m.Target.Outputs):
		return fmt.Errorf("the network has %d outputs for the %d columns of Target.Outputs", m.Outputs(), len(m.Target.Outputs))
	case len(m.Target.Outputs) > 0 && m.Multilabel:
		return errors.New("a regression with Target.Outputs cannot be Multilabel")
	case m.Multilabel && m.Outputs() < 2:
		return fmt.Errorf("a multilabel model needs at least 2 outputs, got %d", m.Outputs())
	case m.Temperature < 0 || !isFinite(m.Temperature):
		return fmt.Errorf("Model.Temperature must be finite and >= 0, got %v", m.Temperature)
	case len(m.ClassShifts) > 0 && (len(m.ClassShifts) != classes || m.isMargin() || !isFinite(floats.Sum(m.ClassShifts))):
		return fmt.Errorf("ClassShifts must be empty or have a finite number for each class's score, got %v", m.ClassShifts)
	case !isFinite(m.ScoreShift):
		return fmt.Errorf("Model.ScoreShift must be finite, got %v", m.ScoreShift)
	case !slices.Contains([]int{0, 8, 16, 32}, m.ActivationBits):
		return fmt.Errorf("Model.ActivationBits must be 0, 8, 16 or 32, got %d", m.ActivationBits)
	}
	return cmp.Or(m.validateDetector(), m.Budget.Validate())
}

// Outputs returns the number of scores for one row.
func (m *Model) Outputs() int { return m.Network.Outputs() }

// ScoreNames returns a name for each score: "score" for a single output,
// "score_COLUMN" for a regression with several, and otherwise "score_CLASS". A
// model that does not know its target, as after an import, has "score_0" and so on.
func (m *Model) ScoreNames() []string {
	columns := m.Target.Names()
	if (columns != nil || m.Anomaly != nil) && m.Outputs() == 1 {
		return []string{"score"}
	}
	names := make([]string, m.Outputs())
	for i := range names {
		switch {
		case columns == nil:
			names[i] = "score_" + strconv.Itoa(i)
		case m.IsRegression():
			names[i] = "score_" + columns[i]
		default:
			names[i] = "score_" + m.label(i)
		}
	}
	return names
}

// ProbabilityNames returns a name for each result of [Model.Probabilities]:
// "proba_CLASS", or "proba_0" and so on for a multilabel model without class
// names. It is empty if the model has no probabilities.
func (m *Model) ProbabilityNames() []string {
	count := len(m.Target.Classes)
	if m.Multilabel {
		count = m.Outputs()
	} else if !m.HasProbabilities() {
		count = 0
	}
	names := make([]string, count)
	for i := range names {
		names[i] = "proba_" + m.label(i)
	}
	return names
}

// HasProbabilities reports whether the scores stand for probabilities: the model has classes or is
// multilabel, and is not an anomaly model.
func (m *Model) HasProbabilities() bool {
	return (len(m.Target.Classes) > 0 || m.Multilabel) && m.Anomaly == nil
}

// CountKnownClasses returns the number of classes, without any unknown class.
func (m *Model) CountKnownClasses() int {
	if m.HasUnknownClass {
		return len(m.Target.Classes) - 1
	}
	return len(m.Target.Classes)
}

// IsRegression reports whether the model predicts numbers: it has no classes,
// and one score for each of [data.Target.Columns].
func (m *Model) IsRegression() bool {
	return len(m.Target.Classes) == 0 && m.Outputs() == len(m.Target.Columns())
}

// getOffset returns the constant that is added to an output of the network.
func (m *Model) getOffset(output int) float64 {
	if len(m.Target.Outputs) > 0 {
		return m.Target.Outputs[output].Offset
	}
	return m.Target.Offset
}

// isMargin reports whether one score decides between two classes.
func (m *Model) isMargin() bool { return len(m.Target.Classes) == 2 && m.Outputs() == 1 }

func (m *Model) label(class int) string {
	if len(m.Target.Classes) == 0 {
		return strconv.Itoa(class)
	}
	return m.Target.Classes[class]
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Kernel returns the code path in use: avx512, avx2, neon or go. The error
// reports an MMP_KERNEL that is unknown or that this CPU cannot run.
func Kernel() (name string, err error) { return kernel.Name(), kernel.Err() }
