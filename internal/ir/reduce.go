package ir

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

// Reduce is a tropical layer. Each output is the maximum, or the minimum, of x[Input]>>RightShift +
// Weight over the entries of its row, and of the row's constant if it has one.
type Reduce struct {
	IsMin      bool
	RightShift int
	Rows       []Row
}

// A Row has at least one entry, or a constant.
type Row struct {
	Entries     []Entry
	HasConstant bool
	Constant    int32
}

// An Entry is one term of a [Row].
type Entry struct{ Input, Weight int32 }

// Outputs implements [Stage].
func (r *Reduce) Outputs() int { return len(r.Rows) }

// Run implements [Stage].
func (r *Reduce) Run(y, x []int32) {
	shift := uint(r.RightShift) & 31
	for i, row := range r.Rows {
		minimum, maximum := int32(math.MaxInt32), int32(math.MinInt32)
		if row.HasConstant {
			minimum, maximum = row.Constant, row.Constant
		}
		for _, entry := range row.Entries {
			v := x[entry.Input]>>shift + entry.Weight
			minimum, maximum = min(minimum, v), max(maximum, v)
		}
		if y[i] = maximum; r.IsMin {
			y[i] = minimum
		}
	}
}

// ComputeBounds implements [Stage]. Every output is nondecreasing in every input.
func (r *Reduce) ComputeBounds(y, x Box) {
	r.Run(y.Lo, x.Lo)
	r.Run(y.Hi, x.Hi)
}

func (r *Reduce) check(x Box) error {
	if err := checkRange("RightShift", r.RightShift, 0, maxShift); err != nil {
		return err
	}
	for i, row := range r.Rows {
		if err := row.check(x, r.RightShift); err != nil {
			return fmt.Errorf("row %d: %w", i, err)
		}
	}
	return nil
}

func (row Row) check(x Box, rightShift int) error {
	if len(row.Entries) == 0 && !row.HasConstant {
		return errors.New("no entries and no constant")
	}
	lower, upper := int64(row.Constant), int64(row.Constant)
	for _, entry := range row.Entries {
		if uint(entry.Input) >= uint(len(x.Lo)) {
			return checkInput(int(entry.Input), x)
		}
		lower = min(lower, int64(x.Lo[entry.Input]>>rightShift)+int64(entry.Weight))
		upper = max(upper, int64(x.Hi[entry.Input]>>rightShift)+int64(entry.Weight))
	}
	return cmp.Or(checkOverflow("a term", lower), checkOverflow("a term", upper))
}
