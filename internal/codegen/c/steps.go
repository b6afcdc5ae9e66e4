package c

// This file generates feed_sample and compute_outputs, as package stream defines them. Each step is a
// function that takes one input frame, and calls the next step with each frame that it completes.

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mmp/mmp/internal/codegen/pack"
	"github.com/mmp/mmp/internal/codegen/stream"
	"github.com/mmp/mmp/internal/ir"
)

var reductionNames = map[ir.ReductionKind]string{ir.Sum: "REDUCE_SUM", ir.Min: "REDUCE_MIN", ir.Max: "REDUCE_MAX"}

// ListBufferTypes returns the types of buffer for which the steps call a helper function of steps.c.tmpl.
func (g *generator) ListBufferTypes(helper string) (typeNames []string) {
	for _, name := range slices.Sorted(maps.Keys(g.Uses)) {
		if typeName, ok := strings.CutPrefix(name, helper+"_"); ok {
			typeNames = append(typeNames, typeName+"_t")
		}
	}
	return typeNames
}

func (g *generator) defineSteps() {
	schedule, head, window := g.Packed.Schedule, g.Packed.Stages[1:], g.Name+"_window *window"
	feed, finish := &function{generator: g, depth: 1}, &function{generator: g, depth: 1}
	features := "scratch"
	if len(head) == 0 {
		features = "out"
	} else if schedule.FeatureMember != nil {
		features = "window->" + schedule.FeatureMember.Name
	}
	for b, steps := range schedule.Branches {
		for i, step := range slices.Backward(steps) {
			f := stepFunction{&function{generator: g, depth: 1}, &g.Packed.Steps[step.Number]}
			f.emitStep()
			g.addFunction(fmt.Sprintf("Branch %d, step %d. %s", b, i, step.Describe()),
				fmt.Sprintf("step_%d(%s, const int32_t *frame, int32_t *scratch)", step.Number, window), f.body.String())
		}
		condition := ""
		if schedule.IsSequential() {
			condition = fmt.Sprintf("if (window->position == %d) ", b)
		}
		feed.emit("%sstep_%d(window, sample, scratch);", condition, steps[0].Number)
		finish.emitBlockIf(condition != "", strings.TrimSpace(condition), func() {
			last := stepFunction{finish, &g.Packed.Steps[steps[len(steps)-1].Number]}
			if last.emitPosition(last.formatBuffer(), formatSum(features, last.OutputOffset)); b == len(schedule.Branches)-1 {
				finish.emitLines(g.formatStageCalls(head, "out", features, schedule.Features))
			}
		})
	}
	g.addFunction("Passes a sample to the first steps", fmt.Sprintf("feed_sample(%s, const int32_t sample[])", window), feed.formatWithScratch())
	g.addFunction("Runs what follows the last sample", fmt.Sprintf("compute_outputs(%s, int32_t out[])", window), finish.formatWithScratch())
}

// formatWithScratch returns the function's body, after the declaration of the scratch array if it uses that.
func (f *function) formatWithScratch() string {
	if !strings.Contains(f.body.String(), "scratch") {
		return f.body.String()
	}
	return fmt.Sprintf("    int32_t scratch[%d];\n%s", f.ScratchLength(), &f.body)
}

func (f *function) emitLines(lines []string) {
	for _, line := range lines {
		f.emit("%s", line)
	}
}

// A stepFunction adds the statements of a step to a function.
type stepFunction struct {
	*function
	*pack.ScheduledStep
}

func (f stepFunction) formatBuffer() string {
	return formatSum("window->"+f.Member.Name, f.BufferIndex)
}

// emitBufferCall calls the helper function for the type of the step's buffer.
func (f stepFunction) emitBufferCall(helper string, args ...any) {
	f.emit("%s;", f.formatCall(helper+"_"+strings.TrimSuffix(f.Member.Element.String(), "_t"), args...))
}

func (f stepFunction) emitStep() {
	output := formatSum("scratch", f.OutputOffset)
	if f.Buffering == stream.Unbuffered {
		if f.emitLines(f.formatStageCalls(f.Stages, output, "frame", f.Domain)); len(f.Stages) == 0 {
			output = "frame"
		}
		f.emit("step_%d(window, %s, scratch);", f.Number+1, output)
		return
	}
	f.emit("%v *const counters = %s;", f.Packed.Schedule.Counters.Element, formatSum("window->counters", f.FirstCounter))
	if f.IsLast && f.Padding == nil {
		f.emit("(void)scratch;")
	}
	exit := "return"
	if f.IsPadded() {
		exit = "continue"
		f.emit("do {")
		defer f.emit("} while (%s);", f.formatCall("has_more", "counters", f.Before, f.Before+f.Length, f.CountPaddedFrames()))
	}
	if f.IsLast {
		f.emit("if (counters[PHASE] == %d) %s;", f.GetExtent(), exit)
		f.emitBuffering()
		f.emit("counters[PHASE]++;")
		return
	}
	f.emitBuffering()
	f.emit("if (!%s) %s;", f.formatCall("advance", "counters", f.GetExtent(), f.Stride), exit)
	if f.Buffering == stream.DelayLine {
		f.emitPosition(fmt.Sprintf("%s + (counters[COLUMN] - %d)", f.formatBuffer(), f.GetExtent()), output)
	} else {
		f.emitPosition(f.formatBuffer(), output)
	}
	f.emit("step_%d(window, %s, scratch);", f.Number+1, output)
}

// emitBuffering adds the frame, or the padding, to the step's buffer.
func (f stepFunction) emitBuffering() {
	source := "frame"
	if f.Padding != nil {
		padding := formatSum("scratch", f.Padding.ScratchOffset)
		f.emit("const int is_padding = counters[INDEX] < %d || counters[INDEX] >= %d;", f.Before, f.Before+f.Length)
		f.emit("if (is_padding) %s", f.formatStageCall(f.Padding, padding, "frame"))
		source = "is_padding ? " + padding + " : frame"
	}
	if f.Buffering == stream.DelayLine {
		f.emitBufferCall("append", f.formatBuffer(), "counters", source, f.CountChannels()*f.GetExtent(), f.GetExtent(), f.Slack)
		return
	}
	for i, r := range f.Reductions {
		results := formatSum("window->"+f.Member.Name, f.BufferIndex+i*f.CountChannels())
		f.emitBufferCall("accumulate", results, "counters", source, f.CountChannels(), reductionNames[r.Kind], r.RightShift)
	}
}

// emitPosition runs the step's stages on the window that starts at buffer.
func (f stepFunction) emitPosition(buffer, output string) {
	x, lineLength := formatSum("scratch", f.InputOffset), f.CountChannels()*f.GetExtent()
	if len(f.Stages) == 0 {
		x = output
	}
	switch {
	case f.Buffering == stream.Accumulators:
		f.emitBufferCall("gather", x, buffer, f.BufferLength, f.BufferLength, 1)
	case len(f.Reductions) == 0:
		f.emitBufferCall("gather", x, buffer, lineLength, f.GetExtent(), f.Dilation)
	default:
		for i, r := range f.Reductions {
			f.emitBufferCall("reduce", formatSum(x, i*f.CountChannels()), buffer, lineLength, f.GetExtent(), f.Dilation, reductionNames[r.Kind], r.RightShift)
		}
	}
	f.emitLines(f.formatStageCalls(f.Stages, output, x, f.Domain))
}
