package tropical_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/tropical"
)

// The kernels' own tests cover every size and code path. These cover what this
// package adds: the checks, the errors, and operands that share data.

func checkSmallProduct[T tropical.Number](t *testing.T, low, high, limit T) {
	a := tropical.NewMatrix(3, 2, []T{limit, -limit, low, low, 1, 2})
	b := tropical.NewMatrix(2, 3, []T{limit, low, 4, -limit, -limit, 3})
	expected := []T{2 * limit, -2 * limit, limit + 4, low, low, low, limit + 1, 2 - limit, 5}
	expectedSelections := []int32{0, 1, 0, 0, 0, 0, 0, 1, 0}

	plain, arg, pack := tropical.MaxPlus[T], tropical.MaxPlusArg[T], tropical.PackMaxPlus[T]
	for range 2 {
		stale := func() *tropical.Matrix[T] { return tropical.NewMatrix(3, 3, slices.Repeat([]T{99}, 9)) }
		c, selections := [...]*tropical.Matrix[T]{stale(), stale(), stale()}, tropical.NewMatrix[int32](3, 3, nil)
		packed, err := pack(b)
		if err = errors.Join(err, plain(c[0], a, b), arg(c[1], selections, a, b), packed.Product(c[2], a)); err != nil {
			t.Fatal(err)
		}
		for form, c := range c {
			if !slices.Equal(c.Data, expected) || !slices.Equal(selections.Data, expectedSelections) {
				t.Errorf("%T, form %d: got %v by %v, expected %v by %v", low, form, c.Data, selections.Data, expected, expectedSelections)
			}
		}

		// Negation turns the whole case into one for min-plus.
		plain, arg, pack = tropical.MinPlus[T], tropical.MinPlusArg[T], tropical.PackMinPlus[T]
		for _, data := range [][]T{a.Data, b.Data, expected} {
			for i, x := range data {
				if data[i] = -x; x == low {
					data[i] = high
				}
			}
		}
	}
}

func TestProductsAtTheLimits(t *testing.T) {
	checkSmallProduct(t, float32(math.Inf(-1)), float32(math.Inf(1)), math.MaxFloat32/2)
	checkSmallProduct(t, math.Inf(-1), math.Inf(1), 1e30)
	checkSmallProduct[int32](t, math.MinInt32, math.MaxInt32, tropical.MaxInt32Entry)
	checkSmallProduct[int16](t, math.MinInt16, math.MaxInt16, tropical.MaxInt16Entry)
}

func TestOverflowGivesInfinity(t *testing.T) {
	x, c := []float32{3e38, -3e38}, tropical.NewMatrix[float32](2, 2, nil)
	err := tropical.MaxPlus(c, tropical.NewMatrix(2, 1, x), tropical.NewMatrix(1, 2, x))
	if expected := "[ +Inf    0 ]\n[    0 -Inf ]"; err != nil || c.String() != expected {
		t.Errorf("got\n%v, %v; expected\n%s", c, err, expected)
	}
}

func checkRefused[T tropical.Number](t *testing.T, product func(dst, a, b *tropical.Matrix[T]) error, bad T, expected string) {
	a, b := tropical.NewMatrix[T](1, 30, nil), tropical.NewMatrix[T](30, 70, nil)
	dst := tropical.NewMatrix(1, 70, slices.Repeat([]T{7}, 70))
	b.Set(29, 38, bad)
	err := product(dst, a, b)
	if entry, ok := errors.AsType[*tropical.EntryError](err); !ok || entry.Row != 29 || err.Error() != "tropical: b[29][38] is "+expected {
		t.Errorf("got %v, expected %s", err, expected)
	}
	a.Set(0, 2, bad)
	if err := product(dst, a, b); err == nil || err.Error() != "tropical: a[0][2] is "+expected {
		t.Errorf("got %v, expected %s", err, expected)
	}
	if slices.Min(dst.Data) != 7 {
		t.Error("a rejected product changed its destination")
	}
}

func TestBadEntriesAreRefused(t *testing.T) {
	const widen = " as its zero; rescale, or use a wider type"
	checkRefused(t, tropical.MaxPlus, float32(math.NaN()), "NaN, but max-plus takes finite values and -Inf")
	checkRefused(t, tropical.MaxPlus, math.Inf(1), "+Inf, but max-plus takes finite values and -Inf")
	checkRefused(t, tropical.MinPlus, math.Inf(-1), "-Inf, but min-plus takes finite values and +Inf")
	checkRefused(t, tropical.MaxPlus, int16(8192), "8192, but max-plus takes int16 values within ±8191, and -32768"+widen)
	checkRefused(t, tropical.MinPlus, int32(math.MinInt32), "-2147483648, but min-plus takes int32 values within ±536870911, and 2147483647"+widen)

	bad, good := tropical.NewMatrix(1, 1, []float64{math.NaN()}), tropical.NewMatrix(1, 1, []float64{0})
	if _, err := tropical.PackMinPlus(bad); err == nil {
		t.Error("packed a NaN")
	}
	if packed, err := tropical.PackMinPlus(good); err != nil || packed.Product(good, bad) == nil {
		t.Errorf("packing gave %v, or the product took a NaN", err)
	}
}

func TestDestinationMayShareData(t *testing.T) {
	const n = 300 // more than one block
	data, random := make([]float32, n*n+5), rand.New(rand.NewPCG(1, 2))
	for i := range data {
		data[i] = random.Float32()
	}
	a, expected := tropical.NewMatrix(n, n, data[:n*n]), tropical.NewMatrix[float32](n, n, nil)
	for _, dst := range []*tropical.Matrix[float32]{a, tropical.NewMatrix(n, n, data[5:])} {
		if err := errors.Join(tropical.MinPlus(expected, a, a), tropical.MinPlus(dst, a, a)); err != nil || !slices.Equal(dst.Data, expected.Data) {
			t.Errorf("a product in place differs, or failed with %v", err)
		}
	}
}

func TestWrongShapesPanic(t *testing.T) {
	matrix := func(rows, cols int) *tropical.Matrix[float32] { return tropical.NewMatrix[float32](rows, cols, nil) }
	for name, call := range map[string]func(){
		"too few values": func() { tropical.NewMatrix(2, 2, []float32{1, 2, 3}) },
		"negative size":  func() { tropical.NewMatrix(-1, -1, []float32{1}) },
		"size overflows": func() { tropical.NewMatrix(math.MaxInt/2+1, 4, []float32{}) },
		"column":         func() { matrix(2, 2).At(0, 2) },
		"row":            func() { tropical.NewMatrix(1, 2, make([]float32, 2, 4)).At(1, 0) },
		"inner size":     func() { tropical.MaxPlus(matrix(2, 4), matrix(2, 3), matrix(2, 4)) },
		"destination":    func() { tropical.MinPlus(matrix(4, 2), matrix(2, 3), matrix(3, 4)) },
		"selections": func() {
			tropical.MaxPlusArg(matrix(2, 4), tropical.NewMatrix[int32](4, 2, nil), matrix(2, 3), matrix(3, 4))
		},
		"lost data": func() { tropical.MaxPlus(matrix(1, 1), matrix(1, 1), &tropical.Matrix[float32]{Rows: 1, Cols: 1}) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call()
		})
	}
}
