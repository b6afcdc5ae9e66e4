package kernel

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// onEachPath runs test on every code path that the CPU has, or only on those
// that MMP_KERNEL names.
func onEachPath(t *testing.T, test func(*testing.T)) {
	if err := Err(); err != nil {
		t.Fatal(err)
	}
	defer func(chosen codePath) { path = chosen }(path)
	for _, path = range supported() {
		name := Name()
		if only := os.Getenv("MMP_KERNEL"); only != "" && only != name {
			continue
		}
		if path == pathAVX2Fused || path == pathAVX512Fused {
			name += "-fused"
		}
		t.Run(name, test)
	}
}

// guarded returns n values with guards on both sides, and checks the guards when
// asked. The values start at a random offset from a cache line.
func guarded[T Elem](r *rand.Rand, n int, value func() T) (x []T, intact func() bool) {
	const guard, mark = 80, 12345
	all := slices.Repeat([]T{mark}, n+2*guard+16)
	start := guard + r.IntN(2)*r.IntN(16)
	x = all[start : start+n : start+n]
	for i := range x {
		x[i] = value()
	}
	return x, func() bool {
		changed := func(v T) bool { return v != mark }
		return !slices.ContainsFunc(all[:start], changed) && !slices.ContainsFunc(all[start+n:], changed)
	}
}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}

func TestChoosePath(t *testing.T) {
	paths := []codePath{pathAVX512Fused, pathAVX512, pathAVX2, pathGo}
	for name, expected := range map[string]codePath{"": pathAVX512Fused, "avx512": pathAVX512Fused, "avx2": pathAVX2, "go": pathGo} {
		if got, err := choosePath(name, paths); got != expected || err != nil {
			t.Errorf("%q: got path %d, %v; expected %d", name, got, err, expected)
		}
	}
	for _, name := range []string{"neon", "sse"} {
		got, err := choosePath(name, paths)
		if got != pathAVX512Fused || err == nil || !strings.Contains(err.Error(), "only avx512, avx2, go;") {
			t.Errorf("%q: got path %d, %v", name, got, err)
		}
	}
}
