package main

import (
	"fmt"
	"maps"
	"math/bits"
)

// An isa is an instruction set: its registers, and the instructions for each
// operation that the descriptions use.
//
// In a template, %0 is the first operand, usually the result, and #0 is its bare
// register number. %g and %v are a spare scalar and a spare vector register. <P>
// and the like stand for the element type's suffixes. The key "add.int16" is
// preferred to "add.int", and that to "add"; in a loop's tail, "load.tail" and
// its typed forms come before them all.
type isa struct {
	name, arch string
	bytes      int    // in a vector
	vectors    int    // registers
	panel      int    // vectors across the main tile
	vector     string // how a vector register is written, around its number
	masks      bool   // comparisons and tails use mask registers
	unfused    *isa   // if set, this is unfused but for what gen.terms does
	scalars    []string
	address    func(gen, mem) string
	ops        map[string]string
}

var x86 = map[string]string{
	"set":    "MOVQ %1, %0",
	"set8":   "MOVBQZX %1, %0",
	"set32":  "MOVLQSX %1, %0",
	"put32":  "MOVL %1, %0",
	"inc":    "ADDQ %1, %0",
	"dec":    "SUBQ %1, %0",
	"shl":    "SHLQ %1, %0",
	"union":  "ORQ %1, %0",
	"bit":    "BTSQ %1, %0",
	"lowest": "TZCNTQ %0, %0",
	"atMost": "CMPQ %0, %1; CMOVQGT %1, %0",
	"if==":   "CMPQ %0, %1; JEQ %2",
	"if<":    "CMPQ %0, %1; JLT %2",
	"if<=":   "CMPQ %0, %1; JLE %2",
	"if>":    "CMPQ %0, %1; JGT %2",
	"ifPast": "CMPQ %0, %1; JCC %2",
	"repeat": "DECQ %0; JNE %1",
	"goto":   "JMP %0",
	"return": "VZEROUPPER; RET",
	"result": "VMOVQ X#1, %g; MOV<I> %g, %0",

	"clearLowestBit": "LEAQ -1(%0), %g; ANDQ %g, %0",
	"if!=":           "CMPQ %0, %1; JNE %2",
	"fmaLoad":        "VFMADD231<P> %2, %1, %0",

	"move":     "VMOVAPS %1, %0",
	"load":     "VMOVUPS %1, %0",
	"store":    "VMOVUPS %1, %0",
	"splat":    "VPBROADCAST<E> %1, %0",
	"splatArg": "VBROADCASTSS %1, %0",
	"constant": "VBROADCASTSD %2, %0",
	"zero":     "VXORPS %0, %0, %0",
	"add":      "VADD<P> %2, %1, %0", "add.int": "VPADD<E> %2, %1, %0",
	"sub": "VSUB<P> %2, %1, %0", "sub.int": "VPSUB<E> %2, %1, %0",
	"min": "VMIN<P> %2, %1, %0", "min.int": "VPMINS<E> %2, %1, %0",
	"max": "VMAX<P> %2, %1, %0", "max.int": "VPMAXS<E> %2, %1, %0",
	"mul":   "VMUL<P> %2, %1, %0",
	"div":   "VDIV<P> %2, %1, %0",
	"sqrt":  "VSQRT<P> %1, %0",
	"fma":   "VFMADD231<P> %2, %1, %0",
	"and":   "VANDPS %2, %1, %0",
	"or":    "VORPS %2, %1, %0",
	"left":  "VPSLL<E> %2, %1, %0",
	"right": "VPSRA<E> %2, %1, %0",
	"float": "VCVTDQ2PS %1, %0",
	"down":  "VPSRLDQ %2, %1, %0",

	"splatTyped": "MOV<I> %1, %g; VMOVQ %g, X#0; VPBROADCAST<E> X#0, %0", // a parameter of the element type
	"scalarAnd":  "ANDQ %1, %0",
	"scalarMul":  "IMULQ %1, %0",
	"storeFirst": "VMOV<S> X#1, %0", // the first lane

	"rightCount": "VMOVAPS %1, %0", // converts a distance to the operand of rightBy
	"rightBy":    "VPSRAV<E> %2, %1, %0",

	"splatWord": "VPBROADCASTD %1, %0",
	"loadInt8":  "VPMOVSXBD %1, %0",
	"xor":       "VXORPS %2, %1, %0",
	"mul.int32": "VPMULLD %2, %1, %0",
	"dotPairs":  "VPMADDWD %2, %1, %0",   // of each two int16
	"dotBytes":  "VPMADDUBSW %2, %1, %0", // of each two uint8 of %1 and two int8 of %2

	"quarter0":     "VMOVUPS %1, X#0",
	"storeQuarter": "VMOVUPS X#1, %0",
	"zipLow":       "VUNPCKL<P> %2, %1, %0", "zipLow.int16": "VPUNPCKLWD %2, %1, %0",
	"zipHigh": "VUNPCKH<P> %2, %1, %0", "zipHigh.int16": "VPUNPCKHWD %2, %1, %0",
}

var x86Scalars = []string{"AX", "BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14"}

func x86Address(_ gen, m mem) string {
	if m.index == "" {
		return fmt.Sprintf("%d(%s)", m.offset, m.base)
	}
	return fmt.Sprintf("%d(%s)(%s*%d)", m.offset, m.base, m.index, m.scale)
}

func extend(base, more map[string]string) map[string]string {
	maps.Insert(more, maps.All(base))
	return more
}

var avx512 = &isa{
	name: "AVX512", arch: "amd64", bytes: 64, vectors: 32, panel: 4, vector: "Z%s", masks: true,
	scalars: x86Scalars, address: x86Address,
	ops: extend(x86, map[string]string{
		"tail":       "MOVQ $-1, %g; BZHIQ %0, %g, %g; KMOVQ %g, K7",
		"load.tail":  "VMOVDQU<N>.Z %1, K7, %0",
		"merge":      "VMOVDQU<N> %1, K7, %0",
		"store.tail": "VMOVDQU<N> %1, K7, %0",
		"less":       "VCMP<P> $17, %2, %1, %0", "less.int": "VPCMPGT<E> %1, %2, %0",
		"equal": "VCMP<P> $0, %2, %1, %0", "equal.int": "VPCMPEQ<E> %2, %1, %0",
		"choose":         "VPBLENDM<E> %2, %3, %1, %0",
		"keep":           "VMOVDQU<N>.Z %2, %1, %0", // the lanes where a comparison holds, and 0 in the others
		"bits":           "KMOVD %1, %0",
		"storeTruncated": "VCVTTPD2DQ %1, Y#v; VMOVUPS Y#v, %0", // float64 as int32
		"down32":         "VALIGNQ $4, %1, %1, %0",
		"down16":         "VALIGNQ $2, %1, %1, %0",
		"quarters":       "VINSERTF32X4 %2, %1, %0, %0",
	}),
}

var avx2 = &isa{
	name: "AVX2", arch: "amd64", bytes: 32, vectors: 16, panel: 2, vector: "Y%s",
	scalars: x86Scalars, address: x86Address,
	ops: extend(x86, map[string]string{
		"load.tail": "VMOV<S> %1, X#0", "load.tail.int16": "VPXOR %0, %0, %0; VPINSRW $0, %1, X#0, X#0",
		"store.tail": "VMOV<S> X#1, %0", "store.tail.int16": "VPEXTRW $0, X#1, %0",
		"merge":       "VPBROADCAST<E> %1, %v; VBLEND<P> $1, %v, %0, %0",
		"merge.int16": "VPINSRW $0, %1, X#0, X#v; VPBLENDD $1, %v, %0, %0",
		"less":        "VCMP<P> $17, %2, %1, %0", "less.int": "VPCMPGT<E> %1, %2, %0",
		"equal": "VCMP<P> $0, %2, %1, %0", "equal.int": "VPCMPEQ<E> %2, %1, %0",
		"choose":         "VPBLENDVB %1, %2, %3, %0",
		"keep":           "VANDPS %2, %1, %0",
		"bits":           "VMOVMSK<P> %1, %0",
		"bits.int16":     "VEXTRACTI128 $1, %1, X#v; VPACKSSWB X#v, X#1, X#v; VPMOVMSKB X#v, %0",
		"storeTruncated": "VCVTTPD2DQY %1, X#v; VMOVUPS X#v, %0",
		"down16":         "VPERM2F128 $1, %1, %1, %0",
		"quarters":       "VINSERTF128 %2, %1, %0, %0",
	}),
}

var avx2Fused, avx512Fused = newFusedSet(avx2), newFusedSet(avx512)

// newFusedSet returns a set like unfused, with the additions of a tropical product done by FMA.
func newFusedSet(unfused *isa) *isa {
	set := *unfused
	set.name, set.unfused = unfused.name+"Fused", unfused
	return &set
}

var neon = &isa{
	name: "NEON", arch: "arm64", bytes: 16, vectors: 32, panel: 4, vector: "V%s.<A>",
	scalars: []string{"R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"},
	address: func(g gen, m mem) string {
		if m.index != "" {
			sum := g.scalar()
			g.emit(fmt.Sprintf("ADD %s<<%d, %s, %s", m.index, bits.TrailingZeros(uint(m.scale)), m.base, sum))
			m.base = sum
		}
		return fmt.Sprintf("%d(%s)", m.offset, m.base)
	},
	ops: map[string]string{
		"set":    "MOVD %1, %0",
		"set8":   "MOVBU %1, %0",
		"set32":  "MOVW %1, %0",
		"put32":  "MOVW %1, %0",
		"inc":    "ADD %1, %0",
		"dec":    "SUB %1, %0",
		"shl":    "LSL %1, %0",
		"union":  "ORR %1, %0",
		"bit":    "MOVD $1, %g; LSL %1, %g; ORR %g, %0",
		"lowest": "RBIT %0, %0; CLZ %0, %0",
		"atMost": "CMP %1, %0; CSEL GT, %1, %0, %0",
		"if==":   "CMP %1, %0; BEQ %2",
		"if<":    "CMP %1, %0; BLT %2",
		"if<=":   "CMP %1, %0; BLE %2",
		"if>":    "CMP %1, %0; BGT %2",
		"ifPast": "CMP %1, %0; BHS %2",
		"repeat": "SUBS $1, %0; BNE %1",
		"goto":   "JMP %0",
		"return": "RET",
		"result": "VMOV V#1.D[0], %g; MOV<R> %g, %0",

		"clearLowestBit": "SUB $1, %0, %g; AND %g, %0",
		"if!=":           "CMP %1, %0; BNE %2",
		"fmaLoad":        "FMOVQ %2, F#v; VFMLA %v, %1, %0",

		"move":       "VMOV V#1.B16, V#0.B16",
		"load":       "FMOVQ %1, F#0",
		"store":      "FMOVQ F#1, %0",
		"load.tail":  "MOV<R> %1, %g; VMOVI $0, V#0.B16; VMOV %g, V#0.<L>[0]",
		"merge":      "MOV<R> %1, %g; VMOV %g, V#0.<L>[0]",
		"store.tail": "VMOV V#1.D[0], %g; MOV<R> %g, %0",
		"splat":      "VLD1R %1, [%0]",
		"splatArg":   "MOVW %1, %g; VDUP %g, V#0.S4",
		"constant":   "MOVD %1, %g; VDUP %g, V#0.D2",
		"zero":       "VMOVI $0, V#0.B16",
		"add":        "VFADD %2, %1, %0", "add.int": "VADD %2, %1, %0",
		"sub": "VFSUB %2, %1, %0", "sub.int": "VSUB %2, %1, %0",
		"min": "VFMIN %2, %1, %0", "min.int": "VSMIN %2, %1, %0",
		"max": "VFMAX %2, %1, %0", "max.int": "VSMAX %2, %1, %0",
		"less": "VFCMGT %1, %2, %0", "less.int": "VCMGT %1, %2, %0",
		"equal": "VFCMEQ %2, %1, %0", "equal.int": "VCMEQ %2, %1, %0",
		"mul":    "VFMUL %2, %1, %0",
		"div":    "VFDIV %2, %1, %0",
		"sqrt":   "VFSQRT %1, %0",
		"fma":    "VFMLA %2, %1, %0",
		"and":    "VAND V#2.B16, V#1.B16, V#0.B16",
		"or":     "VORR V#2.B16, V#1.B16, V#0.B16",
		"left":   "VSHL %2, %1, %0",
		"right":  "VSSHR %2, %1, %0",
		"float":  "VSCVTF %1, %0",
		"down":   "VEXT %2, V#1.B16, V#1.B16, V#0.B16",
		"choose": "VMOV V#1.B16, V#0.B16; VBSL V#3.B16, V#2.B16, V#0.B16",
		"keep":   "VAND V#2.B16, V#1.B16, V#0.B16",

		"bits":         sumLaneWeights("$0x200000001, $0x800000004", "S4"),
		"bits.float64": sumLaneWeights("$1, $2", "S4"),
		"bits.int16":   sumLaneWeights("$0x8000400020001, $0x80004000200010", "H8"),
		"splatTyped":   "MOV<R> %1, %g; VDUP %g, %0",

		"scalarAnd":  "AND %1, %0",
		"scalarMul":  "MUL %1, %0",
		"storeFirst": "FMOVS F#1, %0",

		"rightCount": "VNEG %1, %0",
		"rightBy":    "VSSHL %2, %1, %0",

		"splatWord":       "FMOVS %1, F#0; VDUP V#0.S[0], V#0.S4",
		"loadInt8":        "FMOVS %1, F#0; VSXTL V#0.B8, V#0.H8; VSXTL V#0.H4, V#0.S4",
		"storeTruncated":  "VFCVTZS %1, %v; VXTN %v, V#v.S2; FMOVD F#v, %0",
		"xor":             "VEOR V#2.B16, V#1.B16, V#0.B16",
		"mul.int32":       "VMUL %2, %1, %0",
		"dotPairs":        "VSMULL2 V#2.H8, V#1.H8, V#v.S4; VSMULL V#2.H4, V#1.H4, V#0.S4; VADDP V#v.S4, V#0.S4, V#0.S4",
		"addNeighbors":    "VADDP %2, %1, %0",
		"addWideProducts": "VSMLAL V#3.H4, V#2.H4, V#0.S4; VSMLAL2 V#3.H8, V#2.H8, V#1.S4",
		"addByteProducts": "VMLA V#2.H8, V#1.H8, V#0.H8; VUSHR $8, V#1.H8, V#v.H8; VMLA V#3.H8, V#v.H8, V#0.H8",

		"quarter0":     "FMOVQ %1, F#0",
		"storeQuarter": "FMOVQ F#1, %0",
		"zipLow":       "VZIP1 %2, %1, %0",
		"zipHigh":      "VZIP2 %2, %1, %0",
	},
}

// sumLaneWeights returns a NEON template that adds up the weights of the lanes where a comparison holds.
func sumLaneWeights(weights, arrangement string) string {
	return fmt.Sprintf("VMOVQ %s, V#v; VAND V#1.B16, V#v.B16, V#v.B16; VADDV V#v.%s, V#v; VMOV V#v.S[0], %%0", weights, arrangement)
}

// An elem is an element type.
type elem struct {
	name     string
	size     int
	integer  bool
	suffixes []string // pairs of a placeholder and its text
}

var (
	single = []string{"<P>", "PS", "<S>", "SS", "<E>", "D", "<N>", "32", "<I>", "L", "<A>", "S4", "<L>", "S", "<R>", "W"}
	f32    = &elem{"float32", 4, false, single}
	i32    = &elem{"int32", 4, true, single}
	f64    = &elem{"float64", 8, false, []string{"<P>", "PD", "<S>", "SD", "<E>", "Q", "<N>", "64", "<I>", "Q", "<A>", "D2", "<L>", "D", "<R>", "D"}}
	i16    = &elem{"int16", 2, true, []string{"<E>", "W", "<N>", "16", "<I>", "W", "<A>", "H8", "<L>", "H", "<R>", "H"}}
)
