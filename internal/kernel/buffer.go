package kernel

import "unsafe"

// scratch is one goroutine's buffers. Block sizes bound them, except that a strip grows with the inner size.
type scratch[T Elem] struct {
	left, right, edge, best, lines []T
	marks                          []int32
	words                          []uint64
}

const cacheLine = 64

// ComputeStride returns the stride for rows of width float32 values. It starts every row on a cache
// line, and its odd number of lines keeps the rows from sharing cache sets.
func ComputeStride(width int) int {
	const lineLength = cacheLine / 4
	return (parts(width, lineLength) | 1) * lineLength
}

// GrowAligned returns n stale values from *buffer, which it replaces if that is too short. They
// start on a cache line, and it is safe to read chunkDepth values past their end.
func GrowAligned[T Elem](buffer *[]T, n int) []T {
	if len(*buffer) < n {
		fresh := make([]T, n+chunkDepth+cacheLine)
		skip := int(-uintptr(unsafe.Pointer(&fresh[0]))%cacheLine) / sizeOf[T]()
		*buffer = fresh[skip:][:n]
	}
	return (*buffer)[:n]
}
