package train

import (
	"fmt"
	"time"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/memory"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

// Options adjust the search of mmp.Fit. Fields that are zero are chosen from the data.
type Options struct {
	Form     nn.Form
	Linear   Linear
	Layers   string // as in "linear:256,min/2,max/2,linear"
	Segments int    // segments of each numeric column; 1 leaves it unsegmented
	Epochs   int
	Batch    int

	// Normalize turns the normalization of dense min and max layers on or off.
	Normalize *bool

	// MaxBytes, if set, asks for the best network whose integer program has at
	// most that many bytes of constants.
	MaxBytes int

	// Budget, if set, asks for the best network whose exported C meets its limits on its chip.
	// With a Chip but no limit or size of any kind, MaxFlash is [DefaultMaxFlash].
	chip.Budget

	// ActivationBits is the width of the values between the layers of the integer program: 8, 16
	// or 32. If it is 0, validation chooses it under MaxBytes or a Budget, and otherwise it is 32.
	ActivationBits int

	// Loss is what a regression minimizes: "squared" (the default), "absolute",
	// "huber", "poisson", or "quantile:Q" for a Q between 0 and 1.
	Loss string

	// Metric chooses among the recipes, and is the estimate. For classes it is "accuracy",
	// "balanced_accuracy", "auc", "average_precision", "log_loss" or "f1", and for a regression "rmse"
	// or "mae". By default it is accuracy, or the metric of the Loss.
	//
	// "balanced_accuracy" sets Balance, and "mae" makes "absolute" the default Loss. With two classes
	// and no Threshold, "f1" chooses one on the held-out rows.
	Metric string

	Guarantees

	// Plan repeats an earlier run instead of searching. The fields above
	// override its recipes, and a Seed overrides its seed.
	Plan *Plan

	Seed    uint64
	Balance bool // weight the rows so that every class has the same total weight

	// Time is how long to train. More time allows more trials. With it the result
	// depends on the machine's speed.
	Time time.Duration

	// Threads limits the cores in use. The result does not depend on it.
	Threads int

	Checkpoint Checkpoint `json:"-"`

	// Progress, if set, is called a few times a second, one call at a time.
	Progress func(Progress) `json:"-"`
}

// DefaultMaxFlash is the flash, in bytes, that a model for a chip gets if nothing else sets its size.
const DefaultMaxFlash = 8 << 10

// An OptionError reports options that are invalid regardless of the data.
type OptionError struct{ Err error }

// OptionErrorf returns an [OptionError] whose Err is formatted as by [fmt.Errorf].
func OptionErrorf(format string, args ...any) error { return &OptionError{fmt.Errorf(format, args...)} }

func (e *OptionError) Error() string { return e.Err.Error() }
func (e *OptionError) Unwrap() error { return e.Err }

// Guarantees are the constraints that a network is trained to satisfy.
type Guarantees struct {
	// Increasing and Decreasing name numeric or ordered columns. For every input, the
	// score never falls, or never rises, as one of them rises. They need a
	// regression or two classes.
	Increasing []string `json:"increasing,omitempty"`
	Decreasing []string `json:"decreasing,omitempty"`

	// Robust trains for certificates at that distance, by minimizing the worst
	// loss that interval bounds allow.
	Robust verify.Eps `json:"robust,omitzero"`

	// Threshold, if set, is the probability above which the second of two
	// classes is to be predicted. It is folded into the network.
	Threshold float64 `json:"threshold,omitzero"`
}

// Monotone reports whether any column is constrained.
func (g *Guarantees) Monotone() bool { return len(g.Increasing)+len(g.Decreasing) > 0 }

// Checkpoint specifies where a run stores its state, so that another can resume it and produce the
// same network. The caller removes the file once it has saved the result.
type Checkpoint struct {
	Path   string        // "" disables checkpoints
	Every  time.Duration // between two writes; 0 stands for 20 seconds
	Resume bool          // continue from the file, which must be of the same data and settings

	// Failed, if set, is called for the first write that fails. Training continues.
	Failed func(error)
}

// A MemoryError reports that training would not fit in memory, even one network at a time.
type MemoryError struct {
	RequiredBytes, AvailableBytes int64
	Limit                         string // which limit applies, as in "the cgroup limit"
	Advice                        string // which setting to change
}

func (e *MemoryError) Error() string {
	return fmt.Sprintf("training needs %s of memory, but %s leaves %s; %s",
		memory.FormatBytes(e.RequiredBytes), e.Limit, memory.FormatBytes(e.AvailableBytes), e.Advice)
}
