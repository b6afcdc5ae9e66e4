package verify

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// A surrogate is a float network for the last stages of an integer program. If each unit has
// some noise within its bound added, the outputs divided by scale are the program's.
type surrogate struct {
	operators []nn.Operator
	noise     [][]unitNoise // of each operator's outputs
	scale     float64
}

// newSurrogate returns the affine forms of stages whose inputs are within ranges, and the forms'
// output for the integer 1.
func newSurrogate(stages []ir.Stage, ranges ir.Box) (forms *affineForms, scale float64) {
	s := &surrogate{scale: 1}
	if len(stages) == 0 || !isEncode(stages[0]) { // an Encode allows for the rounding of the inputs
		stages = slices.Insert(slices.Clone(stages), 0, ir.Stage(&ir.Encode{Groups: appendIdentityGroups(nil, 0, len(ranges.Lo))}))
	}
	for _, stage := range stages {
		inputCount := len(ranges.Lo)
		ranges = ir.PropagateBounds(ranges, stage)
		switch stage := stage.(type) {
		case *ir.Encode:
			s.appendEncode(stage, inputCount, ranges)
		case *ir.Linear:
			s.appendLinear(stage)
		case *ir.Reduce:
			s.appendReduce(stage, inputCount)
		default:
			panic(fmt.Sprintf("verify: a stage of type %T has no float surrogate", stage))
		}
	}
	return newAffineForms(s.operators, s.noise), s.scale
}

func isEncode(stage ir.Stage) bool {
	_, ok := stage.(*ir.Encode)
	return ok
}

// appendIdentityGroups appends groups that copy count inputs, from first on.
func appendIdentityGroups(groups []ir.Group, first, count int) []ir.Group {
	for i := range count {
		groups = append(groups, ir.Group{Input: first + i, ClampBits: ir.MaxMagnitudeBits})
	}
	return groups
}

// splitEncode factors a stage into two. The first centres each number once, and computes
// the features of categories and missing values. The second has only segments.
func splitEncode(stage *ir.Encode) (centering, features *ir.Encode) {
	centering, features = &ir.Encode{}, &ir.Encode{}
	type number struct {
		input     int
		zeroPoint int32
	}
	indexes, count := map[number]int{}, 0
	for _, g := range stage.Groups {
		if g.Kind != ir.Scaled && g.Kind != ir.Ramps {
			centering.Groups = append(centering.Groups, g)
			features.Groups, count = appendIdentityGroups(features.Groups, count, g.Outputs()), count+g.Outputs()
			continue
		}
		key := number{g.Input, g.ZeroPoint}
		if _, ok := indexes[key]; !ok {
			centering.Groups = append(centering.Groups, ir.Group{Input: g.Input, ZeroPoint: g.ZeroPoint, ClampBits: ir.MaxMagnitudeBits})
			indexes[key], count = count, count+1
		}
		g.Input, g.ZeroPoint = indexes[key], 0
		features.Groups = append(features.Groups, g)
	}
	return centering, features
}

func (s *surrogate) appendOperator(op nn.Operator, noise []unitNoise) {
	s.operators, s.noise = append(s.operators, op), append(s.noise, noise)
}

// appendEncode takes the ranges of the stage's outputs.
func (s *surrogate) appendEncode(stage *ir.Encode, inputCount int, ranges ir.Box) {
	var segments []nn.Segment
	var noise []unitNoise
	// appendSegment appends ⌊2^shift·(u − start)⌋, limited to its range, where u − start has no more
	// than fractionBits fraction bits. The segment is in the middle of the floor's error.
	appendSegment := func(g *ir.Group, shift int, start float64, fractionBits int) {
		unit, slope, truncation := len(segments), math.Ldexp(1, shift), getTruncationError(shift-fractionBits)/2
		offset := -slope*(float64(g.ZeroPoint)+start) - truncation
		segments = append(segments, nn.Segment{Input: g.Input, Scale: float32(slope / s.scale), Shift: float32(offset), Lo: float32(ranges.Lo[unit]), Hi: float32(ranges.Hi[unit])})
		// The offset and the limits are rounded to float32. So is an input of the network, which
		// differs from the offset by the output.
		noise = append(noise, unitNoise{rounding: 3 * interval.Roundoff * (math.Abs(offset) + float64(ranges.Magnitude(unit)) + 1), truncation: truncation})
	}
	for i := range stage.Groups {
		switch g := &stage.Groups[i]; g.Kind {
		case ir.Scaled:
			appendSegment(g, g.Shift, 0, 0)
		case ir.Ramps:
			start := float64(g.Start)
			for _, r := range g.Ramps {
				appendSegment(g, r.Shift+g.Shift, math.Ldexp(start, -g.Shift), g.Shift)
				start += float64(r.Width())
			}
		default:
			panic(fmt.Sprintf("verify: a hidden group of kind %d has no float surrogate", g.Kind))
		}
	}
	s.appendOperator(nn.NewSegments(inputCount, segments), noise)
	s.scale = 1
}

func (s *surrogate) appendLinear(stage *ir.Linear) {
	rows, noise := make([][]nn.Entry, stage.Outputs()), make([]unitNoise, stage.Outputs())
	for i, row := range stage.Rows {
		for _, t := range row {
			w := math.Ldexp(1, int(t.Shift))
			noise[i].rounding += getTruncationError(int(t.Shift))
			if t.IsNegative {
				w = -w
			}
			rows[i] = append(rows[i], nn.Entry{Input: int(t.Input), Weight: float32(w / s.scale)})
		}
	}
	s.appendOperator(nn.Sparse(nn.Linear, stage.Inputs, rows).Compact(), noise)
	s.scale = 1
	if limit := float32(stage.Limit); limit != 0 {
		s.appendOperator(nn.Clamp(len(rows), -limit, limit), slices.Repeat([]unitNoise{{rounding: 2 * interval.Roundoff * float64(limit), isOnlyAtLimits: true}}, len(rows)))
	}
}

func (s *surrogate) appendReduce(stage *ir.Reduce, inputCount int) {
	kind := nn.MaxPlus
	if stage.IsMin {
		kind = nn.MinPlus
	}
	if slices.ContainsFunc(stage.Rows, func(r ir.Row) bool { return r.HasConstant }) {
		// The constants are the weights of one more input, which is 0.
		s.appendOperator(nn.Sparse(nn.Linear, inputCount, append(nn.Identity(nn.Linear, inputCount).Rows(), nil)), nil)
		inputCount++
	}
	s.scale = math.Ldexp(s.scale, stage.RightShift)
	rows, noise := make([][]nn.Entry, len(stage.Rows)), make([]unitNoise, len(stage.Rows))
	for i, row := range stage.Rows {
		entries := row.Entries
		if row.HasConstant {
			entries = append(slices.Clip(entries), ir.Entry{Input: int32(inputCount - 1), Weight: row.Constant})
		}
		for _, entry := range entries {
			rows[i] = append(rows[i], nn.Entry{Input: int(entry.Input), Weight: float32(entry.Weight) * float32(s.scale)})
			noise[i].rounding = max(noise[i].rounding, s.scale*(getTruncationError(-stage.RightShift)+interval.Roundoff*math.Abs(float64(entry.Weight))))
		}
	}
	s.appendOperator(nn.Sparse(kind, inputCount, rows).Compact(), noise)
}

// getTruncationError returns the largest amount by which [ir.Shift] rounds down.
func getTruncationError(shift int) float64 { return 1 - math.Ldexp(1, min(shift, 0)) }
