package mmp

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// FromNetwork returns a model of a calibrated copy of a bare network, which can then be
// certified and exported. Its inputs are named x0, x1 and so on. sample holds typical
// inputs: their ranges set the one fixed-point scale at which the integer program reads
// them all. That program needs linear weights that are powers of two, as [train.PowerOfTwo] gives.
//
// The model is a regression of the targets y0, y1 and so on. For a classifier, set its
// Target to one with a Name and Classes. A convolutional network whose input is an [nn.Signal]
// gives a signal model with the channels x0, x1 and so on, whose Schema.Signal.Hop is the window's length.
func FromNetwork(n *nn.Network, sample nn.Batch) (*Model, error) {
	m, err := wrapNetwork(n)
	if err != nil {
		return nil, err
	}
	if sample.Rows() == 0 || sample.Width() != n.Inputs() {
		return nil, fmt.Errorf("sample must have at least 1 row of %d inputs, got %d×%d", n.Inputs(), sample.Rows(), sample.Width())
	}
	columnCount := countColumns(n)
	columns := nn.FromRows(columnCount, sample.RowMajor())
	for j, column := range slices.Collect(slices.Chunk(columns.ColumnMajor(), columns.Rows())) {
		lower, upper := float64(slices.Min(column)), float64(slices.Max(column))
		if !isFinite(upper - lower) {
			return nil, fmt.Errorf("input %d of sample is not finite", j)
		}
		for i := j; i < n.Inputs(); i += columnCount {
			f := &m.Schema.Fields[i]
			f.Min, f.Max, f.Typical = lower, upper, lower/2+upper/2
		}
	}
	m.Network = n.Clone()
	m.Network.Calibrate(sample.All())
	return m, m.Validate()
}

// SaveNetwork writes a bare network to a model file at path, as [Model.Save] does.
func SaveNetwork(path string, n *nn.Network) error {
	m, err := wrapNetwork(n)
	if err != nil {
		return err
	}
	return m.Save(path)
}

// LoadNetwork returns the network of the model file at path.
func LoadNetwork(path string) (*nn.Network, error) {
	m, err := Load(path)
	if err != nil {
		return nil, err
	}
	return m.Network, nil
}

// wrapNetwork returns a regression whose inputs reach n unchanged, and have no known range.
func wrapNetwork(n *nn.Network) (*Model, error) {
	if err := n.Validate(); err != nil {
		return nil, err
	}
	m, columns := &Model{Schema: &data.Schema{}, Network: n}, make([]data.TargetColumn, n.Outputs())
	for j := range countColumns(n) {
		m.Schema.Fields = append(m.Schema.Fields, data.Field{Name: fmt.Sprint("x", j), Unsaturated: true})
	}
	if length := n.Inputs() / len(m.Schema.Fields); length > 1 {
		var err error
		if m.Schema, err = data.NewSignalSchema(data.Signal{Channels: m.Schema.Names(), Length: length, Hop: length}, m.Schema.Fields); err != nil {
			return nil, err
		}
	}
	for k := range columns {
		columns[k].Name = fmt.Sprint("y", k)
	}
	m.Target.SetColumns(columns...)
	return m, nil
}

// countColumns returns the number of channels of a convolutional network of a signal, and the number of inputs of any other.
func countColumns(n *nn.Network) int {
	if shape := n.Operators[0].InputShape(); shape.Height == 1 && n.IsConvolutional() {
		return shape.Channels
	}
	return n.Inputs()
}
