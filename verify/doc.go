// Package verify proves properties of a network.
//
// Min and max never reverse the order of their inputs and never amplify a
// change, and a whole network is piecewise linear. Three tools follow.
//
//   - [Trends] reads from the signs of the weights which inputs an output is
//     monotone in, everywhere.
//   - A [Prover] bounds the outputs over a box of inputs, rounding included,
//     and an [IntegerProver] those of the integer program. [SearchRadii] searches
//     for the largest box in which a class is proved.
//   - An [Explainer] gives the partial derivatives at a row, and splits the
//     difference between two rows among the inputs. A [WindowExplainer] does so for
//     a signal network.
//
// The proofs are sound but incomplete: a monotone input may be reported as
// unknown, and a class that is constant in a box may not be certified.
//
// This package works on a network's encoded inputs. The methods Trends, Certify
// and Explain of mmp.Model do the same by column, in the columns' own units.
package verify
