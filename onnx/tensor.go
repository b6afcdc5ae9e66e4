package onnx

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"

	"github.com/gomlx/compute-onnx/support/protos"
)

type dataType = protos.TensorProto_DataType

// A tensor is a constant. It holds texts if its kind is STRING, and otherwise values.
type tensor struct {
	kind   dataType
	dims   []int
	values []float64
	texts  []string
}

func vector(kind dataType, values []float64) *tensor {
	return &tensor{kind: kind, dims: []int{len(values)}, values: values}
}

func scalar(x float64) *tensor {
	return &tensor{kind: protos.TensorProto_FLOAT, values: []float64{x}}
}

func (t *tensor) size() int { return len(t.values) + len(t.texts) }

func isFloat(kind dataType) bool { return formats[kind].float }

// sizeOf returns the number of values in a shape, or more than MaxValues
// if there are too many.
func sizeOf(dims []int) int {
	size := int64(1)
	for _, d := range dims {
		size = min(size*int64(min(d, MaxValues+1)), MaxValues+1)
	}
	return int(size)
}

// A format says how raw data spells one number.
type format struct {
	bytes  int
	float  bool
	decode func([]byte) float64
}

var le = binary.LittleEndian

var formats = map[dataType]format{
	protos.TensorProto_FLOAT:    {4, true, func(b []byte) float64 { return float64(math.Float32frombits(le.Uint32(b))) }},
	protos.TensorProto_DOUBLE:   {8, true, func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) }},
	protos.TensorProto_FLOAT16:  {2, true, func(b []byte) float64 { return fromHalf(le.Uint16(b)) }},
	protos.TensorProto_BFLOAT16: {2, true, func(b []byte) float64 { return float64(math.Float32frombits(uint32(le.Uint16(b)) << 16)) }},
	protos.TensorProto_INT64:    {8, false, func(b []byte) float64 { return float64(int64(le.Uint64(b))) }},
	protos.TensorProto_INT32:    {4, false, func(b []byte) float64 { return float64(int32(le.Uint32(b))) }},
	protos.TensorProto_INT8:     {1, false, func(b []byte) float64 { return float64(int8(b[0])) }},
	protos.TensorProto_UINT8:    {1, false, func(b []byte) float64 { return float64(b[0]) }},
	protos.TensorProto_BOOL:     {1, false, func(b []byte) float64 { return float64(b[0]) }},
}

// fromHalf decodes IEEE 754 binary16.
func fromHalf(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

// reserveShape returns the shape that p declares, and reserves its size.
func reserveShape(p *protos.TensorProto, values *budget) ([]int, error) {
	if len(p.Dims) > maxRank {
		return nil, fmt.Errorf("%d dimensions; the limit is %d", len(p.Dims), maxRank)
	}
	if slices.ContainsFunc(p.Dims, func(d int64) bool { return d < 0 || d > MaxValues }) {
		return nil, fmt.Errorf("its shape is %v; the limit is %d values", p.Dims, MaxValues)
	}
	dims := convert[int](p.Dims)
	return dims, values.reserve(sizeOf(dims))
}

// load decodes a stored tensor.
func (im *importer) load(p *protos.TensorProto) (*tensor, error) {
	dims, err := reserveShape(p, &im.values)
	if err != nil {
		return nil, err
	}
	t := &tensor{kind: dataType(p.DataType), dims: dims}
	format, known := formats[t.kind]
	raw := p.RawData
	switch {
	case t.kind == protos.TensorProto_STRING:
		t.texts = toStrings(p.StringData)
	case !known:
		return nil, fmt.Errorf("its type is %v; export the network in float32", t.kind)
	case p.DataLocation == protos.TensorProto_EXTERNAL:
		if raw, err = im.readExternalData(p, sizeOf(dims)*format.bytes); err != nil {
			return nil, err
		}
	case len(raw) > 0:
	case t.kind == protos.TensorProto_FLOAT:
		t.values = convert[float64](p.FloatData)
	case t.kind == protos.TensorProto_DOUBLE:
		t.values = p.DoubleData
	case t.kind == protos.TensorProto_INT64:
		t.values = convert[float64](p.Int64Data)
	default: // narrower types keep the bits of each value in an int32
		for _, bits := range p.Int32Data {
			raw = le.AppendUint32(raw, uint32(bits))[:len(raw)+format.bytes]
		}
	}
	if known && len(raw) > 0 && len(raw) == sizeOf(dims)*format.bytes {
		t.values = make([]float64, sizeOf(dims))
		for i := range t.values {
			t.values[i] = format.decode(raw[i*format.bytes:])
		}
	}
	if t.size() != sizeOf(dims) {
		return nil, fmt.Errorf("its data does not fill its shape %v; export the network again", dims)
	}
	return t, nil
}

// readExternalData returns the size bytes that p stores in an external data file.
func (im *importer) readExternalData(p *protos.TensorProto, size int) ([]byte, error) {
	entries := map[string]string{}
	for _, e := range p.ExternalData {
		entries[e.Key] = e.Value
	}
	name := path.Clean(entries["location"])
	offset, err := strconv.ParseInt(cmp.Or(entries["offset"], "0"), 10, 64)
	if length := entries["length"]; err != nil || offset < 0 || length != "" && length != strconv.Itoa(size) {
		return nil, fmt.Errorf("external data file %q: offset %q and length %q do not describe %d bytes", name, entries["offset"], length, size)
	}
	raw, err := readPart(im.directory, name, offset, size)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return nil, fmt.Errorf("external data file %q: %w; it must be the file that was exported with the network, in the same directory", name, err)
	}
	im.sideFiles[name] = true
	return raw, nil
}

func readPart(directory fs.FS, name string, offset int64, size int) ([]byte, error) {
	// Opening a named pipe would wait for ever, so look first.
	switch info, err := fs.Stat(directory, name); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size()-offset < int64(size):
		return nil, errors.New("too short")
	}
	f, err := directory.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	raw := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(f.(io.ReaderAt), offset, int64(size)), raw)
	return raw, err
}

func toStrings(list [][]byte) []string {
	texts := make([]string, len(list))
	for i, b := range list {
		texts[i] = string(b)
	}
	return texts
}

// broadcast returns t's values broadcast to the shape dims, and that shape with
// any leading ones that t adds. It never makes more values than dims has.
func (t *tensor) broadcast(dims []int) ([]float64, []int, error) {
	rank := max(len(dims), len(t.dims))
	pad := func(d []int) []int { return append(slices.Repeat([]int{1}, rank-len(d)), d...) }
	to, from := pad(dims), pad(t.dims)
	for axis, d := range from {
		if d != 1 && d != to[axis] || t.kind == protos.TensorProto_STRING {
			return nil, nil, fmt.Errorf("a constant of shape %v does not fit numbers of shape %v", t.dims, dims)
		}
	}
	values := make([]float64, sizeOf(to))
	for i := range values {
		rest, index, stride := i, 0, 1
		for axis, d := range slices.Backward(to) {
			index += rest % from[axis] * stride
			rest, stride = rest/d, stride*from[axis]
		}
		values[i] = t.values[index]
	}
	return values, to, nil
}

// mapped returns t with f applied to each value.
func (t *tensor) mapped(f func(float64) float64) *tensor {
	c := *t
	c.values = make([]float64, len(t.values))
	for i, v := range t.values {
		c.values[i] = f(v)
	}
	return &c
}

// cast returns t as another type.
func (t *tensor) cast(to dataType) (*tensor, error) {
	round := math.Trunc
	switch {
	case to == t.kind:
		return t, nil
	case to == protos.TensorProto_STRING:
		return &tensor{kind: to, dims: t.dims, texts: t.labels()}, nil
	case t.kind == protos.TensorProto_STRING:
		return nil, errors.New("it turns text into numbers")
	case to == protos.TensorProto_BOOL:
		round = func(x float64) float64 { return math.Ceil(min(math.Abs(x), 1)) }
	case to == protos.TensorProto_FLOAT:
		round = func(x float64) float64 { return float64(float32(x)) }
	case to == protos.TensorProto_DOUBLE:
		round = func(x float64) float64 { return x }
	case to != protos.TensorProto_INT64 && to != protos.TensorProto_INT32:
		return nil, fmt.Errorf("it rounds to %v; export the network in float32", to)
	}
	c := t.mapped(round)
	c.kind = to
	return c, nil
}

// labels returns t's entries as the names of classes.
func (t *tensor) labels() []string {
	names := slices.Clone(t.texts)
	for _, v := range t.values {
		switch t.kind {
		case protos.TensorProto_BOOL:
			names = append(names, strconv.FormatBool(v != 0))
		case protos.TensorProto_FLOAT:
			names = append(names, strconv.FormatFloat(v, 'f', -1, 32))
		default:
			names = append(names, strconv.FormatFloat(v, 'f', -1, 64))
		}
	}
	return names
}
