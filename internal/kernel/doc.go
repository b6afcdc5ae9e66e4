// Package kernel holds the inner loops of the project: matrix products, vector
// routines, and the pool of goroutines that runs them. It is the only package
// with assembly or CPU detection.
//
// # Code paths
//
// Every kernel exists for AVX-512, AVX2 and NEON, and has a portable reference in Go. The
// best path that the CPU supports is chosen at start-up, unless the environment
// variable MMP_KERNEL names one. Tropical products give equal results on all
// paths. Whatever multiplies or sums gives results that agree to rounding, and
// the same bits every time on one path.
//
// The files asm_* are written by the program in gen. Edit that, and run
// go generate.
//
// # Products
//
// All dense products use one algorithm. C is partitioned into blocks, which threads take in turn.
// For each range of k, a block's part of B is copied into panels a few vectors
// wide. A tile of C, up to six rows of one panel, then stays in registers while k
// runs: each step loads a row of the panel and broadcasts one value from each of
// the six rows of A. An output always takes its terms in order of k, so nothing
// depends on how C was partitioned.
//
// A large tropical product skips most of its terms where a sample shows that to gain; see prunedProduct.
//
// A [Stencil] is a dense product whose B is the overlapping patches of a convolution. Its
// tiles read the rows of B where they lie, at listed offsets.
//
// Nothing here checks values. A tropical product is right only for entries that
// [FindInvalidEntry] accepts; others give wrong values but touch no memory outside the
// matrices. A wrong shape panics. Everything is safe for concurrent use, and only
// Pack allocates once its buffers are warm.
package kernel

//go:generate go run ./gen
