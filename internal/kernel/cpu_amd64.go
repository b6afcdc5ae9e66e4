package kernel

import (
	"math"

	"golang.org/x/sys/cpu"
)

// supported lists the paths that this CPU can run, best first.
func supported() []codePath {
	x := &cpu.X86
	if !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2 {
		return []codePath{pathGo}
	}
	preferFused := isZen3OrLater()
	paths := append(orderVariants(pathAVX2, pathAVX2Fused, preferFused), pathGo)
	if x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL {
		// AMD's implementations of AVX-512 differ in their pipes, and no CPUID bit describes those.
		preferFused = preferFused && !isMuchFaster(peakLoopMaxFloat32AVX512, peakLoopMaxFloat32AVX512Fused)
		paths = append(orderVariants(pathAVX512, pathAVX512Fused, preferFused), paths...)
	}
	return paths
}

// orderVariants orders a path and its fused variant, which give the same results.
func orderVariants(unfused, fused codePath, preferFused bool) []codePath {
	if preferFused {
		return []codePath{fused, unfused}
	}
	return []codePath{unfused, fused}
}

// isMuchFaster times two loops for some microseconds, and reports whether the first runs at
// 1.5 times the rate of the second. A smaller difference can come from another thread on the same core.
func isMuchFaster(first, second func(rounds int)) bool {
	const trialCount, rounds = 8, 100
	countTicks := func(loop func(int)) uint64 {
		start := readTimestampCounter()
		loop(rounds)
		return readTimestampCounter() - start
	}
	firstTicks, secondTicks := uint64(math.MaxUint64), uint64(math.MaxUint64)
	for range trialCount {
		firstTicks, secondTicks = min(firstTicks, countTicks(first)), min(secondTicks, countTicks(second))
	}
	return 3*firstTicks < 2*secondTicks
}

// isZen3OrLater reads CPUID itself: package cpu tells features, but not which processor has them.
func isZen3OrLater() bool {
	const (
		amd        = 'A' | 'u'<<8 | 't'<<16 | 'h'<<24 // "AuthenticAMD"
		zen3Family = 0x19                             // the base family plus the extended one
	)
	_, vendor := cpuid(0)
	signature, _ := cpuid(1)
	return vendor == amd && signature>>8&0xf+signature>>20&0xff >= zen3Family
}

// cpuid returns the first two registers of a CPUID leaf.
func cpuid(leaf uint32) (eax, ebx uint32)

// readTimestampCounter replaces package time, whose resolution on Windows is too coarse.
func readTimestampCounter() uint64
