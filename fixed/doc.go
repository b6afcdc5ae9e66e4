// Package fixed lowers a model to one integer program of additions, shifts and comparisons. The
// program takes the raw columns, so it includes the schema's encoding and the network's encoder.
// [Program.Run], the exported C and the exported Verilog all execute it, and agree bit for bit.
// [Program.RunRows] gives the same results for many rows at a time, and is several times faster.
//
// # Numbers
//
// Every value is an int32 in fixed point, with one exponent for each stage. A linear weight is a
// shift and a sign. With 32-bit activations, inputs saturate far outside the training range, and a
// hidden linear layer at eight times its largest output in training. [Lower] propagates an interval for every
// value and chooses each exponent from the worst case. A separate checker then proves that nothing
// overflows for any int32 input, and [Lower] returns an error if it cannot.
//
// Every step preserves the order of its inputs, or reverses it where a weight is negative. A network
// that is monotone by the signs of its weights therefore has a monotone program.
//
// A column that held only integers in training is passed unscaled, unless it is too large for int32.
// Any other number is passed with as many fraction bits as fit, at every activation width; see [Input].
//
// # Narrow programs
//
// With [Options.ActivationBits] of 8 or 16, every input of a linear layer is an unsigned integer of
// that width: clamp((x − start) >> k, 0, 2^bits − 1), where start includes the half step that rounds
// to nearest. The sums of a linear layer are exact, unless they could exceed 2^28, and have no more bits
// than that needs. The outputs of the last layer are not narrowed.
//
// The step of a layer's inputs is the smallest power of two with which they cover these ranges:
//
//	         a numeric column                       a hidden value
//	8 bits   its range in training                  ± the calibrated magnitude of its layer
//	16 bits  eight times that, around its median    eight times that
//
// A value that cannot be negative, as after a ReLU, needs only the upper half.
// Values outside the range saturate. A column has a step of its own if the
// weights that read it then need no longer code, so 8 bits lose the most where columns or units
// differ greatly in range, as with heavy tails or after whitening.
//
// # Signals
//
// The program of a schema with a Signal slides each window over the frames of the previous one, and
// stores each kernel once. Each member of an ensemble reads the samples separately, so operators
// before the ensemble are repeated in every member. An operator that does not treat all positions
// alike reads the whole window at once. All samples of a channel have the same [Input].
//
// The amplitudes of a signal can span many orders of magnitude, so its encoder has 32-bit values at
// every activation width, and its tropical weights are not rounded. A sample saturates at 2 to 4 times
// the largest span of any channel in training, in encoded units, and has a step of 2^−29 of that
// limit. A linear layer then loses as many bits as the sum of its weights' magnitudes needs. In a
// narrow program, the frames that a linear kernel of the body reads are narrowed before its window.
//
// # Size
//
// [Program.Bytes] is the size of the constant data in the exported C. A linear weight takes 1 bit for
// ±w, 2 bits for {0, ±w}, 3 bits for zero and three consecutive magnitudes, and 4 bits for zero and
// seven. Every other kind of constant takes as many bits as its range in that layer needs, and none
// if its values are all equal. Units and columns on which no output depends cost nothing.
//
// A constant that is common to a row of a tropical layer is deferred to the next one, so a maximum of
// two terms stores one weight, and in a narrow program a few bits for its start. Tropical weights are
// rounded to about 8 bits, and knots to within 1/32 of a segment's width. A large network, in which
// they are a small fraction of the size, keeps four more bits of each. A signal keeps at least two
// more bits of its tropical weights, unless its activations have 8 bits.
package fixed
