// Package nn implements Min-Max-Plus networks: their operators, their gradients, and
// the constructions of Luo and Fan's paper (arXiv:2102.06358).
//
// # Operators
//
// A [Network] is a list of operators with shapes. The paper's operator is the [Layer],
// of three kinds. With weights w and inputs x, output i is
//
//	Linear    Σ_j   w[i][j]·x[j]
//	MinPlus   min_j w[i][j] + x[j]
//	MaxPlus   max_j w[i][j] + x[j]
//
// A layer is stored as [Dense], [Grouped] or [Sparse], and [Layer.Entries] reads all three.
// If the linear weights are powers of two, a network runs without multiplying.
//
// The other operators record structure that layers alone would lose:
//
//   - [Bias] adds constants.
//   - [Segments] computes clamped linear functions of single inputs.
//   - [Convolution] applies a layer at every position of a [Window].
//   - [Pool] reduces each channel over a window, and [GlobalPool] over all positions.
//   - [Pad] extends a signal at both ends.
//   - [Logarithm] compresses the range of its inputs.
//   - [Pointwise] applies a bias, segments or a logarithm at every position.
//   - [Ensemble] averages several networks.
//
// Each is defined by the layers that its Flatten method returns. A type of your own that
// implements [Operator] works wherever those layers do, with constant weights. Some
// hooks of package train need it to be in the encoder.
//
// # Evaluation
//
// [Network.Apply] evaluates one row from the definitions. A [Predictor] evaluates a [Batch]
// fast, and a [Pass] computes its gradients.
//
// # Printing and saving
//
// A network prints as a table of its operators and shapes.
// [github.com/mmp/mmp.SaveNetwork] saves it, and
// [github.com/mmp/mmp.FromNetwork] wraps it in a model to certify and export.
package nn
