package pack

import (
	"iter"

	"github.com/mmp/mmp/internal/ir"
)

// A Step is an [ir.Step] with the layout of its constants. Its window stores none.
type Step struct {
	*ir.Step
	Padding *Stage // an [ir.Reduce] of constant rows; nil if the step has no Padding
	Stages  []*Stage
}

func newStreamStage(source *ir.Stream) *Stage {
	s := chooseLayout(Stage{Stage: source})
	for _, branch := range source.Branches {
		steps := make([]Step, len(branch))
		for i := range branch {
			steps[i] = newStep(&branch[i])
		}
		s.Branches = append(s.Branches, steps)
	}
	return s
}

func newStep(step *ir.Step) Step {
	s := Step{Step: step}
	if step.Padding != nil {
		constants := &ir.Reduce{}
		for _, value := range step.Padding {
			constants.Rows = append(constants.Rows, ir.Row{HasConstant: true, Constant: value})
		}
		s.Padding = newStage(constants)
	}
	for i, stage := range step.Stages {
		if kernel, ok := stage.(*ir.Linear); ok && i == 0 && len(step.Reductions) == 0 {
			s.Stages = append(s.Stages, chooseKernelMatrix(kernel, step.Size))
		} else {
			s.Stages = append(s.Stages, newStage(stage))
		}
	}
	return s
}

// All yields every stage in the order of the bit stream. A stream is followed by the padding and the
// stages of each of its steps.
func (p *Program) All() iter.Seq[*Stage] {
	return func(yield func(*Stage) bool) {
		for _, s := range p.Stages {
			for _, stage := range s.listWithNested() {
				if !yield(stage) {
					return
				}
			}
		}
	}
}

func (s *Stage) listWithNested() []*Stage {
	stages := []*Stage{s}
	for _, branch := range s.Branches {
		for _, step := range branch {
			if step.Padding != nil {
				stages = append(stages, step.Padding)
			}
			stages = append(stages, step.Stages...)
		}
	}
	return stages
}
