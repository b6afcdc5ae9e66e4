// Package search chooses and trains the network of mmp.Fit.
//
// No single recipe is best for every table. [Run] therefore tries several on rows that it holds
// out, selects the ensemble whose mean predicts those rows best, and trains its members
// on all rows. Linear weights are quantized from the first step on, so the network that
// is evaluated is the one that is saved.
//
// The compute budget is divided by counting operations, not by the clock, and every
// network's randomness comes from the seed alone. So the result is the same at any
// number of threads, unless there is a time limit.
package search
