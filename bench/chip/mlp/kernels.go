package mlp

import (
	"bytes"
	"embed"
	"fmt"
	"slices"
	"text/template"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/emulator"
)

//go:embed templates
var templateFiles embed.FS

// A Family is a way to compute a layer. It names a template that defines the C function apply_layer.
type Family string

// The families of kernels.
const (
	Plain     Family = "plain"      // a dot product for each output
	SkipZeros Family = "skip-zeros" // adds a column of weights to the sums for each nonzero input
	SMLAD     Family = "smlad"      // two multiplications an instruction, for a block of outputs
	Blocked   Family = "blocked"    // lists the nonzero inputs, and keeps a block of sums in registers
)

// A Kernel is a family with its parameters.
type Kernel struct {
	Family    Family
	Chip      chip.Name
	BlockSize int // how many outputs it computes at once
}

func (k Kernel) String() string {
	if k.BlockSize == 1 {
		return string(k.Family)
	}
	return fmt.Sprintf("%s ×%d", k.Family, k.BlockSize)
}

// maxAVRBlockedInputs is how many products of two bytes fit in the 24-bit sums of the AVR assembly.
const maxAVRBlockedInputs = 1 << 24 / (255 * 255)

// ListKernels returns the kernels that can compute the network on a chip.
func (n *Network) ListKernels(name chip.Name) []Kernel {
	var kernels []Kernel
	add := func(family Family, blockSizes ...int) {
		for _, blockSize := range blockSizes {
			kernels = append(kernels, Kernel{family, name, blockSize})
		}
	}
	add(Plain, 1)
	add(SkipZeros, 1)
	switch name {
	case chip.AVR:
		if !slices.ContainsFunc(n.Layers, func(l Layer) bool { return l.CountInputs() > maxAVRBlockedInputs }) {
			add(Blocked, 4, 6)
		}
	case chip.CortexM0, chip.RV32EC:
		add(Blocked, 3, 4, 6)
	case chip.CortexM4:
		add(SMLAD, 2, 4)
		add(Blocked, 4, 6, 8)
	case chip.RV32I:
		add(Blocked, 4, 6, 8, 10)
	}
	return kernels
}

// HasMultiplier reports whether the kernel's chip has a multiplication instruction.
func (k Kernel) HasMultiplier() bool { return k.Chip != chip.RV32I && k.Chip != chip.RV32EC }

// HasUnsignedWeights reports whether the kernel stores each weight plus 128. Cortex-M0 has no signed
// byte load with an immediate offset, and on AVR an unsigned product needs no sign extension.
func (k Kernel) HasUnsignedWeights() bool {
	return k.Family == Blocked && (k.Chip == chip.CortexM0 || k.Chip == chip.AVR)
}

// smladGroupSize is the number of weights that the SMLAD kernel loads at once.
const smladGroupSize = 4

// packWeights returns a layer's weights in the order that the kernel reads them.
func (k Kernel) packWeights(layer Layer) (packed []int) {
	appendWeight := func(output, input int) {
		weight := 0
		if output < layer.CountOutputs() && input < layer.CountInputs() {
			weight = int(layer.Weights[output][input])
		}
		if k.HasUnsignedWeights() {
			weight += 128
		}
		packed = append(packed, weight)
	}
	if k.Family == SkipZeros || k.Family == Blocked {
		for input := range layer.CountInputs() {
			for output := range layer.CountOutputs() {
				appendWeight(output, input)
			}
		}
		// An incomplete last block reads into the next column, and the last column has none.
		return append(packed, make([]int, roundUp(layer.CountOutputs(), k.BlockSize)-layer.CountOutputs())...)
	}
	groupSize := 1
	if k.Family == SMLAD {
		groupSize = smladGroupSize
	}
	for firstOutput := 0; firstOutput < layer.CountOutputs(); firstOutput += k.BlockSize {
		for firstInput := 0; firstInput < layer.CountInputs(); firstInput += groupSize {
			for i := range k.BlockSize * groupSize {
				appendWeight(firstOutput+i/groupSize, firstInput+i%groupSize)
			}
		}
	}
	return packed
}

func roundUp(value, multiple int) int { return (value + multiple - 1) / multiple * multiple }

// A packedLayer is a layer as the templates read it.
type packedLayer struct {
	Weights                             []int
	Biases                              []int32 // padded to whole blocks
	InputCount, OutputCount, InputShift int
}

type templateData struct {
	Kernel
	Layers                        []packedLayer
	ImageSide, ClassCount         int
	MaxInputCount, MaxWeightCount int // of a layer
	SumCount                      int // the length of the array between layers
}

// HasWholeLastBlock reports whether the last layer can write to out[] without exceeding it.
func (d templateData) HasWholeLastBlock() bool { return d.ClassCount%d.BlockSize == 0 }

// HasPartialGroup reports whether the SMLAD kernel pads the inputs of a layer.
func (d templateData) HasPartialGroup() bool {
	return slices.ContainsFunc(d.Layers, func(l packedLayer) bool { return l.InputCount%smladGroupSize != 0 })
}

// ListAVRSumRegisters returns the registers that avr-block.c.tmpl keeps its sums in.
func (d templateData) ListAVRSumRegisters() (registers []int) {
	for i := range 3 * d.BlockSize {
		registers = append(registers, 4+i)
	}
	return registers
}

// GenerateC returns model.h and model.c, with the interface of an exported classifier.
func (n *Network) GenerateC(kernel Kernel) ([]emulator.File, error) {
	data := templateData{Kernel: kernel, ImageSide: n.ImageSide, ClassCount: n.CountClasses()}
	if n.ImageSide > 0 {
		data.SumCount = n.Layers[0].CountInputs()
	}
	shift := 0
	for _, layer := range n.Layers {
		packed := packedLayer{
			Weights: kernel.packWeights(layer), Biases: make([]int32, roundUp(layer.CountOutputs(), kernel.BlockSize)),
			InputCount: layer.CountInputs(), OutputCount: layer.CountOutputs(), InputShift: shift,
		}
		copy(packed.Biases, layer.Biases)
		data.Layers, shift = append(data.Layers, packed), layer.Shift
		data.MaxInputCount = max(data.MaxInputCount, packed.InputCount)
		data.MaxWeightCount = max(data.MaxWeightCount, len(packed.Weights))
		data.SumCount = max(data.SumCount, len(packed.Biases))
	}

	templates, err := template.ParseFS(templateFiles, "templates/*.tmpl")
	if err != nil {
		return nil, err
	}
	if _, err := templates.New("kernel").Parse(fmt.Sprintf(`{{template "%s.c.tmpl" .}}`, kernel.Family)); err != nil {
		return nil, err
	}
	var files []emulator.File
	for _, name := range []string{"model.h", "model.c"} {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, name+".tmpl", data); err != nil {
			return nil, err
		}
		files = append(files, emulator.File{Name: name, Text: text.Bytes()})
	}
	return files, nil
}
