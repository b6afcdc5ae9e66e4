package kernel

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// A codePath is a set of kernels. The assembly compares these by order.
type codePath uint8

const (
	pathGo codePath = iota
	pathNEON
	pathAVX2
	pathAVX2Fused // AVX2, with the additions of float products done by FMA
	pathAVX512
	pathAVX512Fused // AVX-512, likewise
	pathCount
)

func (p codePath) String() string {
	return [...]string{"go", "neon", "avx2", "avx2", "avx512", "avx512"}[p]
}

var path, pathErr = choosePath(os.Getenv("MMP_KERNEL"), supported())

// choosePath finds name among the paths that the CPU supports, best first.
func choosePath(name string, paths []codePath) (codePath, error) {
	var names []string
	for _, p := range paths {
		if name == "" || name == p.String() {
			return p, nil
		}
		names = append(names, p.String())
	}
	return paths[0], fmt.Errorf("MMP_KERNEL is %q, but this CPU runs only %s; name one of those, or unset it",
		name, strings.Join(slices.Compact(names), ", "))
}

// Name returns the code path in use: avx512, avx2, neon or go.
func Name() string { return path.String() }

// Err reports an MMP_KERNEL that is unknown or that this CPU cannot run. The
// best path is in use then.
func Err() error { return pathErr }
