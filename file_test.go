package mmp_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/internal/modelfile"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

func fileOf(m *mmp.Model) []byte {
	var file bytes.Buffer
	must(m.WriteTo(&file))
	return file.Bytes()
}

func split(file []byte) (header string, tensors []byte) {
	end := 8 + binary.LittleEndian.Uint64(file)
	return string(file[8:end]), file[end:]
}

var checksumField = regexp.MustCompile(`"checksum":"([0-9a-f]{64})"`)

// assemble builds a file with a valid checksum, as docs/format.md describes it.
func assemble(header string, tensors []byte) []byte {
	file := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), tensors)
	if match := checksumField.FindSubmatchIndex(file); match != nil {
		copy(file[match[2]:], strings.Repeat("0", 64))
		copy(file[match[2]:], fmt.Sprintf("%x", sha256.Sum256(file)))
	}
	return file
}

func TestFileRoundTrip(t *testing.T) {
	m := loans()
	m.ScoreShift = 0.1
	m.Target.Classes[0] = `"checksum":"` + strings.Repeat("0", 64) + "\"\x00<é>\u2028"
	file := fileOf(m)
	got := must(mmp.Read(iotest.OneByteReader(bytes.NewReader(file))))
	if !reflect.DeepEqual(got, m) {
		t.Errorf("read %+v, wrote %+v", got, m)
	}
	if !bytes.Equal(fileOf(got), file) {
		t.Error("the same model gave other bytes")
	}
	if !bytes.Equal(assemble(split(file)), file) {
		t.Error("the checksum is not the documented one")
	}
}

func TestEveryOperatorRoundTrips(t *testing.T) {
	for _, family := range slices.Concat(testmodel.Families, testmodel.SignalFamilies) {
		for seed := range max(map[string]uint64{"operators": 200}[family.Name], 2) {
			fixture := family.New(seed)
			for _, op := range fixture.All() {
				if c, ok := op.(*nn.Convolution); ok && seed%2 == 0 {
					c.Kernel = c.Kernel.ToSparse()
					c.Kernel.MaxMagnitude = 3
				}
			}
			file := fileOf(&mmp.Model{Schema: fixture.Schema, Network: fixture.Network})
			if got := must(mmp.Read(bytes.NewReader(file))).Network; !reflect.DeepEqual(got, fixture.Network) {
				t.Fatalf("%s, seed %d: read\n%v\nwrote\n%v", family.Name, seed, got, fixture.Network)
			}
		}
	}
}

func TestUserDefinedOperator(t *testing.T) {
	for seed := range uint64(5) {
		fixture := testmodel.Custom.New(seed)
		m := &mmp.Model{Schema: fixture.Schema, Network: fixture.Network}
		loaded, integer := must(mmp.Read(bytes.NewReader(fileOf(m)))), must(m.Integer())
		if loaded.Network.Encoder != 2 {
			t.Errorf("Encoder is %d, expected the 2 layers of the first operator", loaded.Network.Encoder)
		}
		if files := must(export.C(m, export.Options{Name: "custom"})); len(files) == 0 {
			t.Error("no C was exported")
		}
		rows := fixture.Rows(20)
		certificates := must(m.Certify(data.FromRows(m.Schema.Names(), rows), verify.Eps{Amounts: map[string]float64{"x0": 1}}))
		for i, row := range rows {
			expected := float64(fixture.Apply(fixture.Code(row))[0])
			for name, model := range map[string]*mmp.Model{"float": m, "loaded": loaded, "integer": integer} {
				if got := must(model.Predict(row)).Value; !(math.Abs(got-expected) < 0.02) {
					t.Errorf("seed %d: the %s model predicts %v, expected %v", seed, name, got, expected)
				}
			}
			if c := certificates[i]; !(c.Low-1e-5 <= expected && expected <= c.High+1e-5 && c.High-c.Low < 1) {
				t.Errorf("seed %d: the certificate of %v is %+v", seed, expected, c)
			}
		}
	}
}

// Windows and ensembles flatten to far more entries than their files store. Each case
// doubles a network until it is rejected, and the largest that loads must also predict.
func TestSmallFileAllocatesBoundedMemory(t *testing.T) {
	const inputs, maxFileBytes, maxAllocatedBytes = 256, 1 << 20, 1 << 30
	// widen returns the convolution that makes a signal of inputs × factor samples.
	widen := func(factor int) nn.Operator {
		return &nn.Convolution{Input: nn.Shape{Height: 1, Width: inputs, Channels: 1}, Kernel: nn.Dense(nn.Linear, 1, factor, nil)}
	}
	newPool := func(width int, axis nn.Axis) nn.Operator {
		return &nn.Pool{Input: nn.Shape{Height: 1, Width: width, Channels: 1}, Window: nn.Window{X: axis}, Scale: 1}
	}
	widenToVector := func(factor int) *nn.Network {
		return nn.Chain(&nn.Ensemble{Members: []*nn.Network{nn.Chain(widen(factor))}})
	}
	for name, build := range map[string]func(size int) *nn.Network{
		"nested windows": func(size int) *nn.Network {
			n := widenToVector(64)
			for range size {
				n.Operators = append(n.Operators, newPool(n.Outputs(), nn.Axis{Size: 3}))
			}
			return n
		},
		"overlapping windows": func(size int) *nn.Network {
			n := widenToVector(size)
			n.Operators = append(n.Operators, newPool(n.Outputs(), nn.Axis{Size: n.Outputs() / 15}))
			return n
		},
		"wide output": widenToVector,
		"windows over segments": func(size int) *nn.Network {
			// A chain of 256 segments, and then chains of 2 that a table would pad to that length.
			var segments []nn.Segment
			for i := range 2048 + size {
				input, knot := i/2%inputs, i%2
				if i%1024 < 256 {
					input, knot = 0, i%1024
				}
				segments = append(segments, nn.Segment{Input: input, Scale: 1, Shift: float32(-knot), Hi: 1})
			}
			// The outputs alternate between the halves of the patch, so each is a block.
			rows := make([][]nn.Entry, 64)
			for k := range 64 * 128 {
				rows[k/128] = append(rows[k/128], nn.Entry{Input: k/128%2*1024 + k%128*8, Weight: 1})
			}
			return nn.Chain[nn.Operator](nn.NewSegments(inputs, segments), &nn.Convolution{
				Input: nn.Shape{Height: 1, Width: len(segments), Channels: 1}, Window: nn.Window{X: nn.Axis{Size: 2048}}, Kernel: nn.Sparse(nn.Linear, 2048, rows),
			})
		},
		"wide members": func(size int) *nn.Network {
			return nn.Chain(&nn.Ensemble{Members: slices.Repeat([]*nn.Network{nn.Chain(widen(size))}, nn.MaxMembers)})
		},
		"wide members beside a deep one": func(size int) *nn.Network {
			wide, deep := nn.Chain[nn.Operator](newPool(inputs, nn.Axis{}), nn.Dense(nn.Linear, inputs, 1, nil)), nn.Chain(newPool(inputs, nn.Axis{Size: inputs}))
			for range size {
				deep.Operators = append(deep.Operators, nn.Identity(nn.MinPlus, 1))
			}
			return nn.Chain(&nn.Ensemble{Members: append(slices.Repeat([]*nn.Network{wide}, nn.MaxMembers-1), deep)})
		},
	} {
		t.Run(name, func(t *testing.T) {
			var largest []byte
			template := must(modelfile.Read(bytes.NewReader(fileOf(passThrough(inputs, data.Target{})))))
			for size := 1; ; size *= 2 {
				if err := template.PutNetwork(build(size)); err != nil {
					t.Fatal(err)
				}
				file := must(template.Marshal())
				if _, err := mmp.Read(bytes.NewReader(file)); err != nil {
					assertError(t, err, "the limit for a file of this size")
					break
				}
				largest = file
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			must(must(mmp.Read(bytes.NewReader(largest))).Predict(make([]float64, inputs)))
			runtime.ReadMemStats(&after)
			allocated := after.TotalAlloc - before.TotalAlloc
			t.Logf("a file of %d KiB allocated %d MiB", len(largest)>>10, allocated>>20)
			if len(largest) > maxFileBytes || allocated > maxAllocatedBytes {
				t.Errorf("expected at most %d and %d bytes", maxFileBytes, maxAllocatedBytes)
			}
		})
	}
}

func TestSignalModelsHaveTheirOwnLimit(t *testing.T) {
	fixture := testmodel.NewLargeSignal(1)
	m := &mmp.Model{Schema: fixture.Schema, Network: fixture.Network}
	if loaded := must(mmp.Read(bytes.NewReader(fileOf(m)))); !reflect.DeepEqual(loaded.Network, m.Network) {
		t.Error("the network of a default size did not round-trip")
	}
	pad := &nn.Pad{Input: m.Network.Operators[0].InputShape(), After: 1 << 20}
	wide := nn.Chain[nn.Operator](pad, &nn.GlobalPool{Input: pad.OutputShape(), Kinds: []nn.Kind{nn.MaxPlus}})
	_, err := m.WithNetwork(nn.Chain(&nn.Ensemble{Members: slices.Repeat([]*nn.Network{wide}, 16)})).WriteTo(io.Discard)
	assertError(t, err, "the limit for a file of this size")
}

func TestEveryCorruptionIsRejected(t *testing.T) {
	file := fileOf(loans())
	assertRejected := func(file []byte, change string, offset int) {
		if _, err := mmp.Read(bytes.NewReader(file)); err == nil {
			t.Fatalf("a file that was %s at %d was read", change, offset)
		}
	}
	assertRejected(append(file[:len(file):len(file)], 0), "extended", len(file))
	for i := range file {
		assertRejected(file[:i], "truncated", i)
		for bit := range 8 {
			file[i] ^= 1 << bit
			assertRejected(file, "flipped", i)
			file[i] ^= 1 << bit
		}
	}
}

func TestInvalidFilesWithValidChecksums(t *testing.T) {
	header, tensors := split(fileOf(loans()))
	for _, c := range []struct{ old, new, expected string }{
		{`"version":"2"`, `"version":"3"`, "format version 3, and this mmp reads up to version 2"},
		{`"version":"2"`, `"version":"0"`, "no format version"},
		{`"format":"mmp"`, `"format":"pt"`, "not an mmp model"},
		{`"layers.1.weights"`, `"other"`, `layer 1: there is no F32 tensor "layers.1.weights"`},
		{`\"outputs\":2,`, `\"outputs\":4000000000000,`, "layer 1"},
		{`\"groups\":1`, `\"groups\":-1`, "groups"},
		{`\"kind\":\"max\"`, `\"kind\":\"relu\"`, "unknown layer kind"},
		{`\"encoder\":1`, `\"encoder\":5`, "Encoder must be from 0 to 2, got 5"},
		{`\"fields\":[`, `\"fields\":[` + strings.Repeat("{},", 2*data.MaxColumns), "longer than the limit"},
		{`\"layers\":[`, `\"layers\":[` + strings.Repeat("{},", 1<<19), "the network's metadata has"},
		{`"data_offsets":[0,`, `"data_offsets":[0,1099511627776],"shape":[0,`, "the limit is"},
	} {
		if !strings.Contains(header, c.old) {
			t.Fatalf("the header has no %s", c.old)
		}
		_, err := mmp.Read(bytes.NewReader(assemble(strings.Replace(header, c.old, c.new, 1), tensors)))
		assertError(t, err, c.expected)
	}
}

// endless is a stream of spaces that counts how much of it was read.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, bytes.Repeat([]byte{' '}, len(p))), nil
}

func TestReadStopsEarly(t *testing.T) {
	for expected, start := range map[string][]byte{
		"not an mmp model":      nil,
		"claims a header":       append(binary.LittleEndian.AppendUint64(nil, math.MaxUint64), '{'),
		"after its last tensor": fileOf(loans()),
	} {
		var rest endless
		_, err := mmp.Read(io.MultiReader(bytes.NewReader(start), &rest))
		if assertError(t, err, expected); rest.read > 16 {
			t.Errorf("%s: read %d bytes more", expected, rest.read)
		}
	}
}

// FuzzRead recomputes the checksum, so that changes reach the code behind it.
// Whatever loads must also predict and save.
func FuzzRead(f *testing.F) {
	window, signal := nn.Window{X: nn.Axis{Size: 2}}, nn.Shape{Height: 1, Width: 3, Channels: 1}
	models := []*mmp.Model{loans(), passThrough(3, data.Target{})}
	for _, op := range []nn.Operator{
		nn.Signs(2, 1), nn.Grouped(nn.MinPlus, 4, 2, 2, nil), nn.NewBias([]float32{1}), nn.Clamp(2, 0, 1),
		&nn.Pool{Input: signal, Window: window, Scale: 0.5},
		&nn.Convolution{Input: signal, Window: window, Kernel: nn.Dense(nn.MaxPlus, 2, 2, nil)},
		&nn.Convolution{Input: signal, Window: window, Kernel: nn.Signs(2, 1)},
		&nn.Pad{Input: signal, Before: 1, After: 2, IsZero: true},
		&nn.GlobalPool{Input: signal, Kinds: []nn.Kind{nn.MaxPlus, nn.Linear}, Scale: 0.5},
		&nn.Pointwise{Input: signal, Operator: nn.Clamp(1, 0, 1)},
		&nn.Pointwise{Input: signal, Operator: &nn.Logarithm{Exponents: []int{-3}, Octaves: 4, KeepsInputs: true}},
		&nn.Ensemble{Members: []*nn.Network{loans().Network, nn.Chain(nn.Dense(nn.MinPlus, 4, 1, nil))}},
	} {
		models = append(models, must(mmp.FromNetwork(nn.Chain(op), nn.NewBatch(1, op.InputShape().Size()))))
	}
	for _, m := range models {
		header, tensors := split(fileOf(m))
		f.Add(header, tensors)
	}
	f.Fuzz(func(t *testing.T, header string, tensors []byte) {
		mmp.Read(strings.NewReader(header))
		m, err := mmp.Read(bytes.NewReader(assemble(header, tensors)))
		if err != nil {
			return
		}
		row := make([]float64, len(m.Schema.Fields))
		again := must(mmp.Read(bytes.NewReader(fileOf(m))))
		expected, expectedErr := m.Predict(row)
		if got, err := again.Predict(row); got != expected || err != expectedErr {
			t.Errorf("predicted %v, %v, but %v, %v after saving", expected, expectedErr, got, err)
		}
		if integer, err := m.Integer(); err == nil {
			must(integer.Predict(row))
		}
	})
}
