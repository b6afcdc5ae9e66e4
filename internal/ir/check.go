package ir

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

// maxShift is the largest distance by which C defines a shift of 32 bits.
const maxShift = 31

// Check verifies a program: each stage reads only values that exist, its shifts are legal, and no
// intermediate value can overflow for any int32 input. That covers the intermediate values that the
// documentation of each stage allows a generator to compute.
func Check(p *Program) error { return new(Checker).CheckAppended(p) }

// A Checker is [Check] for one program that grows only by appending stages.
type Checker struct {
	stageCount int // already verified
	bounds     Box // of their outputs
}

// CheckAppended verifies the stages that were appended since the previous call.
func (c *Checker) CheckAppended(p *Program) error {
	if len(p.Stages) == 0 {
		return errors.New("the program has no stages")
	}
	if c.stageCount == 0 {
		c.bounds = p.Domain()
	}
	for _, stage := range p.Stages[c.stageCount:] {
		if err := stage.check(c.bounds); err != nil {
			return fmt.Errorf("stage %d (%T): %w", c.stageCount, stage, err)
		}
		c.stageCount, c.bounds = c.stageCount+1, PropagateBounds(c.bounds, stage)
	}
	return nil
}

// checkRange returns an error unless lower <= value <= upper.
func checkRange[T int | int32 | int64](name string, value, lower, upper T) error {
	if value < lower || value > upper {
		return fmt.Errorf("%s is %d, outside [%d, %d]", name, value, lower, upper)
	}
	return nil
}

// checkOverflow returns an error unless value and its negation both fit in int32. No intermediate
// value can then be mistaken for [Missing].
func checkOverflow(name string, value int64) error {
	if max(value, -value) > math.MaxInt32 {
		return fmt.Errorf("%s can be %d, which overflows int32", name, value)
	}
	return nil
}

func checkInput(index int, x Box) error { return checkRange("input index", index, 0, len(x.Lo)-1) }

// checkClamp verifies the arguments of [CenterAndClamp], which a generator may implement by
// comparing x with zeroPoint ± 2^clampBits in int32.
func checkClamp(zeroPoint int32, clampBits int) error {
	if err := checkRange("ClampBits", clampBits, 0, MaxMagnitudeBits); err != nil {
		return err
	}
	return cmp.Or(checkOverflow("a clamp limit", int64(zeroPoint)-1<<clampBits), checkOverflow("a clamp limit", int64(zeroPoint)+1<<clampBits))
}
