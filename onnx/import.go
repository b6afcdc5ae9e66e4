package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gomlx/compute-onnx/support/protos"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// Imported is the result of [Import].
type Imported struct {
	// Model has the columns x0, x1, … and no target name. Its scores are the
	// network's outputs, taken before a final Softmax or Sigmoid.
	Model *mmp.Model

	// SideFiles are the paths of the external data files that were read.
	SideFiles []string

	// Notes are warnings about outputs of the network that the model omits, one sentence each.
	Notes []string
}

// Import reads the dense network in an ONNX file, and returns a model of the
// three layer kinds that gives the same outputs for each row.
func Import(path string) (*Imported, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	file, err := readFile(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// A root rejects any path that escapes it, by a symbolic link or otherwise.
	directory, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	result, err := importFrom(file, directory.FS())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, name := range result.SideFiles {
		result.SideFiles[i] = filepath.Join(directory.Name(), name)
	}
	return result, nil
}

// A value is what a name in the graph stands for when the input is a batch of
// one row: a *tensor, a *row or a *classifierOutput.
type value any

// A row is a tensor that depends on the input.
type row struct {
	layout
	*units
}

type importer struct {
	directory fs.FS
	sideFiles map[string]bool
	opset     int64
	batch     int // the batch size that the graph is fixed to, or 0
	named     map[string]value
	// probed has the constants that depend on the batch size, as they are for probeBatchSize rows.
	probed map[string]*tensor

	values, weights, units budget
}

// oldestOpset is the first in which operators broadcast as NumPy does.
const oldestOpset = 7

func importFrom(file []byte, directory fs.FS) (*Imported, error) {
	model, err := parse(file)
	if err != nil {
		return nil, err
	}
	im := &importer{
		directory: directory,
		sideFiles: map[string]bool{},
		named:     map[string]value{},
		probed:    map[string]*tensor{},
		values:    budget{what: "values in constants", limit: MaxValues},
		weights:   budget{what: "weights", limit: MaxWeights},
		units:     budget{what: "units over all nodes", limit: MaxUnits},
	}
	for _, set := range model.OpsetImport {
		if set.Domain == "" || set.Domain == "ai.onnx" {
			im.opset = set.Version
		}
	}
	g := model.Graph
	if err := checkOperators(g.Node); err != nil {
		return nil, err
	}
	if im.opset < oldestOpset {
		return nil, fmt.Errorf("its opset is %d; export it with opset %d or later", im.opset, oldestOpset)
	}
	if err := im.loadConstants(g); err != nil {
		return nil, err
	}
	if err := im.loadInput(g); err != nil {
		return nil, err
	}
	for i, node := range g.Node {
		if err := im.run(node); err != nil {
			return nil, fmt.Errorf("node %d (%s): %w", i+1, strings.TrimSpace(node.OpType+" "+data.Printable(node.Name)), err)
		}
	}
	return im.result(g.Output)
}

// checkOperators names every operator that cannot be imported, so that the user
// gets them all in one error.
func checkOperators(nodes []*protos.NodeProto) error {
	if len(nodes) > MaxNodes {
		return fmt.Errorf("%d nodes; the limit is %d", len(nodes), MaxNodes)
	}
	unknown := map[string]bool{}
	for _, node := range nodes {
		if name := operatorName(node); operators[name] == nil {
			unknown[data.Printable(name)] = true
		}
	}
	if len(unknown) > 0 {
		return fmt.Errorf("cannot import %s; the network must be dense layers with Relu, LeakyRelu, PRelu or Clip between them",
			strings.Join(slices.Sorted(maps.Keys(unknown)), ", "))
	}
	return nil
}

func operatorName(node *protos.NodeProto) string {
	if node.Domain == "" || node.Domain == "ai.onnx" {
		return node.OpType
	}
	return node.Domain + "." + node.OpType
}

func (im *importer) loadConstants(g *protos.GraphProto) error {
	if len(g.SparseInitializer) > 0 {
		return errors.New("it has sparse constants; export it with dense ones")
	}
	// All the claims are added up before the first is believed.
	claims := im.values
	for _, p := range g.Initializer {
		if _, err := reserveShape(p, &claims); err != nil {
			return fmt.Errorf("constant %q: %w", p.Name, err)
		}
	}
	for _, p := range g.Initializer {
		t, err := im.load(p)
		if err != nil {
			return fmt.Errorf("constant %q: %w", p.Name, err)
		}
		im.named[p.Name] = t
	}
	return nil
}

func (im *importer) loadInput(g *protos.GraphProto) error {
	// Older files list their constants as inputs too.
	inputs := slices.DeleteFunc(g.Input, func(in *protos.ValueInfoProto) bool { return im.named[in.Name] != nil })
	if len(inputs) != 1 {
		return fmt.Errorf("it has %d inputs; export it with one, of shape [rows, columns]", len(inputs))
	}
	name, kind := inputs[0].Name, inputs[0].GetType().GetTensorType()
	shape := kind.GetShape().GetDim()
	if _, ok := formats[dataType(kind.GetElemType())]; !ok {
		return fmt.Errorf("input %q is of type %v; it must hold numbers", name, dataType(kind.GetElemType()))
	}
	var dims []int
	for _, d := range shape {
		dims = append(dims, int(max(0, min(d.GetDimValue(), MaxValues))))
	}
	// A vector of a fixed length is one row. In any other shape, rows come first.
	inputLayout := layout{dims: dims}
	if len(dims) > 1 || len(dims) == 1 && dims[0] == 0 {
		if im.batch, dims[0] = dims[0], 1; im.batch != 1 {
			inputLayout.batchAxis = -len(dims)
		}
	}
	switch width := sizeOf(dims); {
	case len(dims) == 0 || width == 0:
		return fmt.Errorf("input %q has no fixed width; export it with only the first dimension dynamic", name)
	case len(dims) > maxRank || width > data.MaxColumns:
		return fmt.Errorf("input %q is too large; the limits are %d dimensions and %d values in a row", name, maxRank, data.MaxColumns)
	default:
		im.named[name] = &row{inputLayout, newLinearUnits(identity(nil, width))}
	}
	return nil
}

func (im *importer) run(node *protos.NodeProto) error {
	c := &call{importer: im, NodeProto: node}
	constants, onRow := 0, false
	for _, name := range node.Input {
		v := im.named[name]
		if v == nil && name != "" {
			return fmt.Errorf("no earlier node gives its input %q", name)
		}
		c.args = append(c.args, v)
		switch v := v.(type) {
		case *tensor:
			constants = min(constants+v.size(), MaxValues+1)
		case *row:
			onRow = true
			if err := im.units.reserve(v.width()); err != nil {
				return err
			}
		}
	}
	// No operator makes a constant larger than its inputs together.
	if !onRow {
		if err := im.values.reserve(constants); err != nil {
			return err
		}
	}
	if len(node.Output) == 0 || node.Output[0] == "" {
		return errors.New("it has no output")
	}
	out, err := operators[operatorName(node)](c)
	if err != nil {
		return err
	}
	im.named[node.Output[0]] = out
	return c.propagateBatchSize(out)
}

// result builds the model. The outputs must all derive from the same scores.
func (im *importer) result(outputs []*protos.ValueInfoProto) (*Imported, error) {
	var scores *units
	var classes, notes []string
	var classifies, hasSoftmax, multilabel bool
	for _, out := range outputs {
		var v classifierOutput
		switch x := im.named[out.Name].(type) {
		case *row:
			v.scores = x.units
		case *classifierOutput:
			v = *x
		default:
			return nil, fmt.Errorf("output %q is not computed from the input", out.Name)
		}
		if scores = cmp.Or(scores, v.scores); scores != v.scores {
			return nil, fmt.Errorf("outputs %q and %q come from different layers; export only one of them", outputs[0].Name, out.Name)
		}
		switch {
		case v.kind == negative:
			return nil, fmt.Errorf("output %q is 1 − Sigmoid; export the Sigmoid itself", out.Name)
		case v.kind == positive && scores.width() > 1:
			multilabel = true
		case v.kind != rawScores:
			classifies, hasSoftmax = true, hasSoftmax || v.kind == probabilities
		}
		if v.labels != nil && (classes == nil || v.kind == classLabel) {
			classes = v.labels.labels()
		}
	}
	if scores == nil {
		return nil, errors.New("it has no outputs")
	}
	if multilabel && hasSoftmax {
		multilabel = false
		notes = append(notes, "the network ends in both a Softmax and a Sigmoid; the model's probabilities are those of the Softmax")
	}
	if classifies && classes == nil {
		classes = newClassIndexes(scores).labels()
	}

	fields, layers := scores.network()
	m := &mmp.Model{Schema: &data.Schema{Fields: fields}, Network: nn.Chain(layers...), Target: data.Target{Classes: classes}}
	m.Multilabel = multilabel
	if err := m.Validate(); err != nil {
		return nil, fmt.Errorf("the imported model is invalid: %w", err)
	}
	return &Imported{m, slices.Sorted(maps.Keys(im.sideFiles)), notes}, nil
}
