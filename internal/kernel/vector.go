package kernel

import "math"

// The vector routines work on as many values as their first slice holds, and
// panic if another slice is shorter. A destination may be the very slice that a
// source is, but may not overlap it otherwise. Where they take an Op, it is Min
// or Max.

// Axpy adds a·x to y.
func Axpy(y, x []float32, a float32) { axpy(y, x, a) }

// Mul sets dst to a·b.
func Mul(dst, a, b []float32) { mul(dst, a, b) }

// Div sets dst to a/b.
func Div(dst, a, b []float32) { div(dst, a, b) }

// Dot returns Σ a·b.
func Dot(a, b []float32) float32 { return dot(a, b) }

// Total returns Σ x.
func Total(x []float32) float32 { return total(x) }

// MaxAbs returns the largest |x|: 0 for no values, NaN if any is NaN.
func MaxAbs(x []float32) float32 { return maxAbs(x) }

// Ramp sets dst to x·scale + shift, clamped to [lo, hi]. The product is rounded
// before the sum, so every code path gives the same bits.
func Ramp(dst, x []float32, scale, shift, lo, hi float32) { ramp(dst, x, scale, shift, lo, hi) }

// NoisyRamp is Ramp plus sigma·noise.
func NoisyRamp(dst, x, noise []float32, scale, shift, lo, hi, sigma float32) {
	noisyRamp(dst, x, noise, scale, shift, lo, hi, sigma)
}

// Pick sets y to x+w and selections to j wherever x+w is strictly better than y.
func Pick(op Op, y []float32, selections []int32, x []float32, w float32, j int32) {
	pick(op, y, selections, x, w, j)
}

// Route is the backward pass of Pick. Wherever selections is j it adds dy to dx,
// and it returns the sum of those dy.
func Route(dx, dy []float32, selections []int32, j int32) float32 {
	return route(dx, dy, selections, j)
}

// Fold sets y to op(y, x+w).
func Fold(op Op, y, x []float32, w float32) { fold(op, y, x, w) }

// FoldEach is Fold with a weight for each value.
func FoldEach(op Op, y, x, w []float32) { foldEach(op, y, x, w) }

// Pair sets y to op(a+wa, b+wb).
func Pair(op Op, y, a, b []float32, wa, wb float32) { pair(op, y, a, b, wa, wb) }

// PairEach is Pair for each row of y, a and b, with weights for each column. The
// rows must be contiguous. Those of a or b may be a stride of 0 apart.
func PairEach(op Op, y, a, b *Mat[float32], wa, wb []float32) {
	y.checkDst(y.Rows, len(wa))
	a.checkDst(y.Rows, len(wa))
	b.checkDst(y.Rows, len(wa))
	if y.Rows > 0 {
		pairEach(op, y.Data, a.Data, b.Data, wa, wb, y.Rows, y.RowStride, a.RowStride, b.RowStride)
	}
}

// PairBack is the backward pass of Pair. It writes dy to da where a is better or
// ties and to db elsewhere, and 0 to the other. It returns Σ da and Σ db.
func PairBack(op Op, da, db, dy, a, b []float32, wa, wb float32) (ga, gb float32) {
	return pairBack(op, da, db, dy, a, b, wa, wb)
}

// Exp sets dst to eˣ. It gives 0 below −40, so that the product of two results
// is never denormal.
func Exp(dst, x []float32) { exp(dst, x) }

// Log sets dst to the natural logarithm of x. It takes a denormal x for 0.
func Log(dst, x []float32) { log(dst, x) }

// RoundPow2 sets dst to the nearest of 0, ±minMagnitude, ±2·minMagnitude, … ±maxMagnitude, where both
// bounds are powers of two. Halfway values round away from zero.
func RoundPow2(dst, x []float32, maxMagnitude, minMagnitude float32) {
	roundPow2(dst, x, maxMagnitude, minMagnitude)
}

// RoundWeights is RoundPow2 on the threads that [Adam] gives the same weights.
func RoundWeights(dst, x []float32, maxMagnitude, minMagnitude float32, threads int) {
	weightPass{kind: roundPass, w: dst, g: x, maxMagnitude: maxMagnitude, minMagnitude: minMagnitude}.run(threads)
}

// MaxAbsWeight is MaxAbs on those threads.
func MaxAbsWeight(x []float32, threads int) float32 {
	return weightPass{kind: maxAbsPass, w: x}.run(threads)
}

// AdamStep holds the constants of one step of Adam. Bias correction belongs in
// Rate and Eps, and weight decay in Keep.
type AdamStep struct{ Beta1, Beta2, Rate, Eps, Keep float32 }

// Adam updates the moments m and v from the gradient g, then the weights w:
//
//	m = β₁m + (1−β₁)g    v = β₂v + (1−β₂)g²    w = Keep·w − Rate·m/(√v + Eps)
//
// To keep clear of denormals, a g below 1e-15 or an m below 1e-25 in size
// counts as 0, and v stays at 1e-30 or above.
func Adam(w, m, v, g []float32, s *AdamStep, threads int) {
	weightPass{kind: adamPass, step: *s, w: w, m: m, v: v, g: g}.run(threads)
}

// Combine sets y to the sum of d[i]·row for each i in turn, where row is the
// len(y) values at table[starts[i]].
func Combine(y, table []float32, starts []int32, d []float32) { combine(y, table, starts, d) }

// Abs sets dst to |x|.
func Abs(dst, x []float32) { absolute(dst, x) }

// AddAffine adds scale·x + shift to y.
func AddAffine(y, x []float32, scale, shift float32) { addAffine(y, x, scale, shift) }

// SumSquares returns Σ (x − center)².
func SumSquares(x []float32, center float32) float32 { return sumSquares(x, center) }

// PiecewiseLog sets dst to sign(x)·min(plog(1 + scale·|x|), limit), where plog is the
// piecewise-linear function that equals log₂ at the powers of two.
func PiecewiseLog(dst, x []float32, scale, limit float32) { piecewiseLog(dst, x, scale, limit) }

// RampBack is the backward pass of Ramp. With y = x·scale + shift, and g equal to dy where
// lo ≤ y ≤ hi and 0 elsewhere, it sets dx to scale·g, and returns Σ g and Σ g·y.
func RampBack(dx, dy, x []float32, scale, shift, lo, hi float32) (sum, dot float32) {
	return rampBack(dx, dy, x, scale, shift, lo, hi)
}

// SumRamps sets sums[j] to the sum of the Ramp of x[j], x[j+len(sums)], x[j+2·len(sums)] and so on, in that order.
func SumRamps(sums, x []float32, scale, shift, lo, hi float32) {
	clear(sums)
	rows, remainder := len(x)/len(sums), len(x)%len(sums)
	if rows > 0 {
		sumRamps(sums, x, rows, scale, shift, lo, hi)
	}
	sumRamps(sums[:remainder], x[len(x)-remainder:], 1, scale, shift, lo, hi)
}

// PoolPairs sets row i of y to op of rows 2i and 2i+1 of x, where a row has cols values.
func PoolPairs(op Op, y, x []float32, cols int) {
	if rows := len(y) / cols; rows > 0 {
		poolPairs(op, y, x, x[cols:2*len(y):len(x)], rows, cols, 2*cols)
	}
}

// PoolPairsBack is the backward pass of PoolPairs, in which row 2i wins a tie. It overwrites all of dx.
func PoolPairsBack(op Op, dx, dy, x []float32, cols int) {
	rows := len(dy) / cols
	clear(dx[2*rows*cols:])
	if rows > 0 {
		poolPairsBack(op, dx, dx[cols:], dy, x, x[cols:2*len(dy):len(x)], rows, cols, 2*cols)
	}
}

// Affine sets dst to scale·x + shift.
func Affine(dst, x []float32, scale, shift float32) {
	Ramp(dst, x, scale, shift, float32(math.Inf(-1)), float32(math.Inf(1)))
}

// NearestPow2 returns the power of two whose logarithm is nearest to that of x.
func NearestPow2(x float64) float64 { return math.Exp2(math.Round(math.Log2(x))) }
