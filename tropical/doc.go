// Package tropical is min-plus and max-plus algebra: arithmetic in which min or
// max takes the place of the sum, and + that of the product. Its main operation is the
// matrix product
//
//	c[i][j] = maxₖ a[i][k] + b[k][j]
//
// which [MaxPlus] computes, as [MinPlus] does with min, on the CPU's vector
// instructions and on all its cores. [MaxPlusArg] and [MinPlusArg] also return the
// k that gives each entry. [PackMaxPlus] and [PackMinPlus] prepare a matrix that will be used many
// times.
//
// # Values
//
// Entries are float32, float64, int32 or int16. Each semiring has a zero, which is
// the identity of its sum and absorbs every product. In a graph it is a missing edge.
//
//	type      zero of max-plus   zero of min-plus   other entries
//	floats    −Inf               +Inf               finite
//	int32     math.MinInt32      math.MaxInt32      within ±MaxInt32Entry
//	int16     math.MinInt16      math.MaxInt16      within ±MaxInt16Entry
//
// Anything else, such as a NaN or the other infinity, causes an [EntryError], and
// the destination is unchanged. A wrong shape panics. Only the scalar
// operations of a [Semiring], which are for floats, accept both infinities.
//
// An integer product is exact. Its entries can be twice the limit, and are then
// too large for a further product. A float product rounds each sum once; a sum
// that overflows is an infinity, and −0 equals +0. A tie selects the lowest k. So
// results are equal on every CPU and for any number of threads.
//
// # Speed and memory
//
// A product whose sides are all in the hundreds or more may be pruned: it takes about
// 3√k of the k terms of each entry, and proves that the others cannot be selected. The result
// is the same, but the time depends on the entries. A sample decides whether pruning is faster.
//
// A large product uses GOMAXPROCS threads. It needs a few megabytes for each, or 256
// bytes for each k if that is more, and if pruned, about 16√k bytes for each row
// of a and each column of b. It reuses that memory. All functions may be
// called concurrently, with different destinations.
//
// The environment variable MMP_KERNEL forces a code path: avx512, avx2, neon or
// go. Products return an error if this CPU cannot run it.
package tropical
