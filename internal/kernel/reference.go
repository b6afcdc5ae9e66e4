package kernel

import (
	"math"
)

// The portable references of the vector routines. A conversion to float32 around a
// product stops the compiler from fusing it with the sum that follows.

const (
	minExpArgument = -40
	minNormal      = 0x1p-126
	tinyGradient   = 1e-15
	tinyMoment     = 1e-25
	tinyVariance   = 1e-30
)

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// selectBetter returns the better of x and y, or x if they tie.
func selectBetter[T Elem](op Op, x, y T) T {
	if isBetter(op, y, x) {
		return y
	}
	return x
}

func axpyGo(y, x []float32, a float32) {
	for i := range y {
		y[i] += a * x[i]
	}
}

func mulGo(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func divGo(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}

func dotGo(a, b []float32) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func totalGo(x []float32) (sum float32) {
	for _, v := range x {
		sum += v
	}
	return sum
}

func maxAbsGo(x []float32) (maxMagnitude float32) {
	for _, v := range x {
		maxMagnitude = max(maxMagnitude, abs(v))
	}
	return maxMagnitude
}

func rampGo(dst, x []float32, scale, shift, lo, hi float32) {
	for i := range dst {
		dst[i] = min(max(float32(x[i]*scale)+shift, lo), hi)
	}
}

func noisyRampGo(dst, x, noise []float32, scale, shift, lo, hi, sigma float32) {
	for i := range dst {
		dst[i] = min(max(float32(x[i]*scale)+shift, lo), hi) + sigma*noise[i]
	}
}

func pickGo(op Op, y []float32, selections []int32, x []float32, w float32, j int32) {
	pickIn(op, y, selections, x, w, j)
}

func pickIn[T Elem](op Op, y []T, selections []int32, x []T, w T, j int32) {
	for i := range y {
		if v := x[i] + w; isBetter(op, v, y[i]) {
			y[i], selections[i] = v, j
		}
	}
}

func routeGo(dx, dy []float32, selections []int32, j int32) (sum float32) {
	for i := range dx {
		if selections[i] == j {
			dx[i] += dy[i]
			sum += dy[i]
		}
	}
	return sum
}

func foldGo(op Op, y, x []float32, w float32) {
	for i := range y {
		y[i] = selectBetter(op, y[i], x[i]+w)
	}
}

func foldEachGo(op Op, y, x, w []float32) {
	for i := range y {
		y[i] = selectBetter(op, y[i], x[i]+w[i])
	}
}

func pairGo(op Op, y, a, b []float32, wa, wb float32) {
	for i := range y {
		y[i] = selectBetter(op, a[i]+wa, b[i]+wb)
	}
}

func pairEachGo(op Op, y, a, b, wa, wb []float32, rows, yRow, aRow, bRow int) {
	for r := range rows {
		y, a, b := y[r*yRow:], a[r*aRow:], b[r*bRow:]
		for i := range wa {
			y[i] = selectBetter(op, a[i]+wa[i], b[i]+wb[i])
		}
	}
}

func pairBackGo(op Op, da, db, dy, a, b []float32, wa, wb float32) (ga, gb float32) {
	for i := range da {
		toA, toB := dy[i], float32(0)
		if isBetter(op, b[i]+wb, a[i]+wa) {
			toA, toB = toB, toA
		}
		da[i], db[i] = toA, toB
		ga, gb = ga+toA, gb+toB
	}
	return ga, gb
}

func expGo(dst, x []float32) {
	for i := range dst {
		if x[i] < minExpArgument {
			dst[i] = 0
		} else {
			dst[i] = float32(math.Exp(float64(x[i])))
		}
	}
}

func logGo(dst, x []float32) {
	for i := range dst {
		dst[i] = float32(math.Log(float64(flush(x[i], minNormal))))
	}
}

// flush returns x, or 0 if |x| is below tiny.
func flush(x, tiny float32) float32 {
	if abs(x) < tiny {
		return 0
	}
	return x
}

func roundPow2Go(dst, x []float32, maxMagnitude, minMagnitude float32) {
	const sign, exponent, half = 1 << 31, 0xff << 23, 1 << 22
	for i := range dst {
		size := (math.Float32bits(min(max(abs(x[i]), minMagnitude), maxMagnitude)) + half) & exponent
		switch {
		case abs(x[i]) >= minMagnitude/2:
			dst[i] = math.Float32frombits(size | math.Float32bits(x[i])&sign)
		case abs(x[i]) < minMagnitude/2:
			dst[i] = 0
		default:
			dst[i] = x[i] // NaN
		}
	}
}

func adamGo(w, m, v, g []float32, beta1, beta2, rate, eps, keep float32) {
	for i := range w {
		grad := flush(g[i], tinyGradient)
		m[i] = flush(beta1*m[i]+(1-beta1)*grad, tinyMoment)
		v[i] = max(beta2*v[i]+(1-beta2)*grad*grad, tinyVariance)
		w[i] = keep*w[i] - rate*m[i]/(float32(math.Sqrt(float64(v[i])))+eps)
	}
}

func combineGo(y, table []float32, starts []int32, d []float32) {
	clear(y)
	for i, start := range starts {
		axpyGo(y, table[start:], d[i])
	}
}

func absoluteGo(dst, x []float32) {
	for i := range dst {
		dst[i] = abs(x[i])
	}
}

func addAffineGo(y, x []float32, scale, shift float32) {
	for i := range y {
		y[i] += scale*x[i] + shift
	}
}

func sumSquaresGo(x []float32, center float32) (sum float32) {
	for _, v := range x {
		sum += (v - center) * (v - center)
	}
	return sum
}

func piecewiseLogGo(dst, x []float32, scale, limit float32) {
	for i := range dst {
		y := float32(math.Float32bits(1+scale*abs(x[i]))-math.Float32bits(1)) * 0x1p-23
		dst[i] = math.Float32frombits(math.Float32bits(min(y, limit)) | math.Float32bits(x[i])&(1<<31))
	}
}

func rampBackGo(dx, dy, x []float32, scale, shift, lo, hi float32) (sum, dot float32) {
	for i := range dx {
		y, gradient := float32(x[i]*scale)+shift, dy[i]
		if !(lo <= y && y <= hi) {
			gradient = 0
		}
		dx[i], sum, dot = scale*gradient, sum+gradient, dot+gradient*y
	}
	return sum, dot
}

func sumRampsGo(sums, x []float32, rows int, scale, shift, lo, hi float32) {
	for r := range rows {
		for j, v := range x[r*len(sums):][:len(sums)] {
			sums[j] += min(max(float32(v*scale)+shift, lo), hi)
		}
	}
}

func poolPairsGo(op Op, y, a, b []float32, runs, length, xRun int) {
	for r := range runs {
		pairGo(op, y[r*length:][:length], a[r*xRun:], b[r*xRun:], 0, 0)
	}
}

func poolPairsBackGo(op Op, da, db, dy, a, b []float32, runs, length, xRun int) {
	for r := range runs {
		pairBackGo(op, da[r*xRun:][:length], db[r*xRun:], dy[r*length:], a[r*xRun:], b[r*xRun:], 0, 0)
	}
}

func applyStencilGo(op Op, y, w, x []float32, offsets []int, rows, runs, length, yRow, wRow, wCol, yRun, xRun int, resume bool) {
	for i := range rows {
		for r := range runs {
			out := y[i*yRow+r*yRun:][:length]
			if op != Sum || !resume {
				Fill(out, Zero[float32](op))
			}
			for k, offset := range offsets {
				if in, weight := x[r*xRun+offset:], w[i*wRow+k*wCol]; op == Sum {
					axpyGo(out, in, weight)
				} else {
					foldGo(op, out, in, weight)
				}
			}
		}
	}
}

func correlateStencilGo(dw, dy, x []float32, offsets []int, rows, runs, length, dwRow, dyRow, dyRun, xRun int) {
	for i := range rows {
		for k, offset := range offsets {
			for r := range runs {
				dw[i*dwRow+k] += dotGo(dy[i*dyRow+r*dyRun:][:length], x[r*xRun+offset:])
			}
		}
	}
}

func routeStencilGo(op Op, dx, sums, dy, w, x []float32, offsets []int, runs, length, dyRun, xRun int) {
	for r := range runs {
		for j, gradient := range dy[r*dyRun:][:length] {
			origin, selected := r*xRun+j, 0
			for k, offset := range offsets {
				if isBetter(op, x[origin+offset]+w[k], x[origin+offsets[selected]]+w[selected]) {
					selected = k
				}
			}
			dx[origin+offsets[selected]] += gradient
			sums[selected*MaxLanes] += gradient
		}
	}
}
