// Package train fits the weights of Min-Max-Plus networks.
//
// A [Trainer] takes any [nn.Network] and a [Config]: a [Loss], an [Optimizer], a
// [Schedule], a [Quantizer] and some hooks. [Trainer.Run] is a complete training
// loop, and [Trainer.Step] is what a loop of your own calls.
//
// Everything beyond plain gradient descent is a [Hook], and any hooks can be combined:
//
//   - [Prototypes] initializes dense min and max layers from training rows.
//   - [Annealing] trains them as a log-sum-exp whose temperature falls.
//   - [Normalization] is the paper's, and lets idle weights learn again.
//   - [Monotone], [PruneInputs] and [PruneUnselected] are constraints.
//   - [Sparsity] prunes linear layers, and [Damping] settles quantized weights on their levels.
//   - [InputGains] learns a scale for each input, and [FineTuning] adapts trained weights.
//
// The package also defines the settings and the report of mmp.Fit, which searches
// among [Recipe] values and trains each with a Trainer: see [Options] and [Report].
package train
