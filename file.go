package mmp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/atomicfile"
	"github.com/mmp/mmp/internal/modelfile"
)

// FormatVersion is the version of the model file that [Model.Save] writes, and
// the highest that [Load] reads.
const FormatVersion = modelfile.Version

// Limits on the two parts of a model file.
const (
	MaxHeaderBytes = modelfile.MaxHeaderBytes
	MaxTensorBytes = modelfile.MaxTensorBytes
)

// Load reads the model file at path.
func Load(path string) (*Model, error) {
	var m *Model
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		m, err = Read(f)
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Read reads a model file to its end. It rejects one that is corrupt, that is
// past a limit, or that a newer version of the format has written.
func Read(r io.Reader) (*Model, error) {
	file, err := modelfile.Read(r)
	if err != nil {
		return nil, err
	}
	m, err := decode(file)
	if err != nil {
		return nil, fmt.Errorf("not a valid model: %w", err)
	}
	return m, nil
}

// Save writes the model to path. An existing file is replaced all at once, and
// stays as it was if anything goes wrong.
func (m *Model) Save(path string) error {
	file, err := m.encode()
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return atomicfile.WriteBytes(path, file)
}

// WriteTo writes the model's file to w. The same model gives the same bytes.
func (m *Model) WriteTo(w io.Writer) (int64, error) {
	file, err := m.encode()
	if err != nil {
		return 0, err
	}
	n, err := w.Write(file)
	return int64(n), err
}

// entries returns where each JSON entry of the metadata is kept in memory.
func (m *Model) entries() []entry {
	return []entry{
		{key: "schema", value: &m.Schema},
		{key: "target", value: &m.Target},
		{key: "temperature", value: &m.Temperature},
		{key: "score_shift", value: &m.ScoreShift},
		{key: "class_shifts", value: &m.ClassShifts, optional: true},
		{key: "multilabel", value: &m.Multilabel, optional: true},
		{key: "anomaly", value: &m.Anomaly, optional: true},
		{key: "unknown_class", value: &m.HasUnknownClass, optional: true},
		{key: "activation_bits", value: &m.ActivationBits, optional: true},
		{key: "budget", value: &m.Budget, optional: true},
		{key: "training", value: &m.Training},
	}
}

type entry struct {
	key      string
	value    any  // a pointer
	optional bool // a file without the key leaves the value zero
}

func (m *Model) encode() ([]byte, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	file := modelfile.New()
	err := file.PutNetwork(m.Network)
	for _, e := range m.entries() {
		if !e.optional || !reflect.ValueOf(e.value).Elem().IsZero() {
			err = errors.Join(err, file.Put(e.key, e.value))
		}
	}
	if err != nil {
		return nil, err
	}
	encoded, err := file.Marshal()
	if err != nil {
		return nil, err
	}
	// A model past the reader's limits must not replace one that can be read.
	if _, err := Read(bytes.NewReader(encoded)); err != nil {
		return nil, err
	}
	return encoded, nil
}

func decode(file modelfile.File) (m *Model, err error) {
	m = &Model{}
	for _, e := range m.entries() {
		if e.optional && !file.Has(e.key) {
			continue
		}
		if err := file.Get(e.key, e.value); err != nil {
			return nil, err
		}
	}
	if m.Network, err = file.GetNetwork(cmp.Or(m.Schema, &data.Schema{})); err != nil {
		return nil, err
	}
	return m, m.Validate()
}
