package train

import (
	"time"

	"github.com/mmp/mmp/chip"
)

// A Plan is every choice that a run made. With the same rows and kernel, it
// gives the same network again.
type Plan struct {
	Seed    uint64 `json:"seed"`
	Balance bool   `json:"balance,omitzero"`
	Loss    string `json:"loss,omitzero"`
	Metric  string `json:"metric,omitzero"`
	Guarantees

	// Order has the categories of each ordered column, as in mmp.FitOptions.
	Order map[string][]string `json:"order,omitempty"`

	Budget chip.Budget `json:"budget,omitzero"`

	UnknownRate float64 `json:"unknown_rate,omitzero"`

	// IsUnshifted is set if calibration may not shift the scores of classes, which can exceed a size budget.
	IsUnshifted bool `json:"unshifted,omitzero"`

	// The model is the mean of the networks that these recipes train.
	Recipes []Recipe `json:"recipes"`
}

// A Report describes how a network was trained. It contains nothing that differs between two runs
// of the same plan, so it can be saved with the model.
type Report struct {
	Plan   Plan    `json:"plan"`
	Rows   int     `json:"rows"`   // those with a target
	Epochs float64 `json:"epochs"` // of the first recipe

	// Weight names the column of sample weights, if there was one.
	Weight string `json:"weight,omitzero"`

	// DataChecksum identifies the training table; see mmp.Model.IsTrainingTable.
	DataChecksum string `json:"data_checksum,omitzero"`

	// Estimate is nil if training was interrupted before any trial had ended.
	Estimate *Estimate `json:"estimate,omitzero"`

	// IsThresholdChanged is set by mmp.Model.GetValidReport, and is not saved. Integer is then
	// nil, and Estimate is nil or has only the metrics that do not depend on the threshold: its Error and
	// RareClass.Recall are NaN, and RareClass.Found is −1. Plan and Trials still describe training.
	IsThresholdChanged bool `json:"-"`

	// Detector is set for an anomaly model, and for a classifier with an unknown class.
	Detector *Detector `json:"detector,omitzero"`

	// Temperature divides the scores to give the best held-out probabilities.
	Temperature float64 `json:"temperature"`

	// ScoreShifts, if set, are added to the scores before that. They undo the
	// effect of balanced classes or of a threshold on the network's outputs.
	ScoreShifts []float64 `json:"score_shifts,omitzero"`

	// NonNegative is set if the network ends in a clamp that keeps some predictions from being negative.
	NonNegative bool `json:"non_negative,omitzero"`

	// Integer compares the integer program with the network in floats. It is set
	// by mmp.Fit, unless the network has no such program.
	Integer *Agreement `json:"integer,omitzero"`

	// Warnings has the inferences about the table and the anomalies in it, a sentence each.
	Warnings []string `json:"warnings,omitzero"`

	Trials      []Trial `json:"trials,omitzero"`
	Curve       []Point `json:"curve,omitzero"` // of the first recipe's first trial
	Interrupted bool    `json:"interrupted,omitzero"`
}

// An Estimate is the error of a plan on rows that its trials did not train on.
// On a small table, each fold is scored by the recipes that the other folds choose.
type Estimate struct {
	Error  float64 `json:"error"` // the fraction of wrong classes, or the RMSE
	Rows   int     `json:"rows"`
	Method string  `json:"method"` // which rows, as a phrase

	// Metric is that of the options. By default it is "accuracy" or "balanced_accuracy" or, by the
	// loss of a regression, "rmse", "mae", "pinball_loss" or "poisson_deviance". Value is the model's,
	// and Baseline that of the best constant answer, such as the majority class or the mean.
	// StandardError allows for the dependence within groups and over time.
	Metric        string  `json:"metric"`
	Value         float64 `json:"value"`
	StandardError float64 `json:"standard_error"`
	Baseline      float64 `json:"baseline"`

	// BeatsBaseline is set if Value is better than Baseline in a paired t-test,
	// which takes about two standard errors of their difference.
	BeatsBaseline bool `json:"beats_baseline"`

	// Outputs has the estimate of each column of a regression with several. Error is then
	// the mean of their RMSEs. Metric has the prefix "relative_", and Value is the mean
	// of their ratios to their baselines. Both leave out a column whose Rows is 0.
	Outputs []*Estimate `json:"outputs,omitzero"`

	// RareClass is set if one class is so rare that accuracy hardly reflects it.
	RareClass *RareClass `json:"rare_class,omitzero"`

	// Seen is set if training started from a network that may have been trained
	// on those rows. The error on new rows can then be far larger.
	Seen bool `json:"seen,omitzero"`

	// Worst is, after robust training, the error of the worst scores that
	// interval bounds allow. Certificates are at least that good. It is nil for the
	// asymmetric losses, Poisson and quantile.
	Worst *float64 `json:"worst,omitzero"`
}

// A Detector describes the prototypes that normal rows are compared with.
type Detector struct {
	Prototypes int     `json:"prototypes"`
	TargetRate float64 `json:"target_rate"` // of alarms on normal rows, which sets the threshold

	// HasTooFewRows is set if the held-out rows are too few to set a threshold for TargetRate.
	HasTooFewRows bool `json:"too_few_rows"`

	// Estimate has the metric "false_alarm_rate", and no baseline. It counts the alarms in
	// each part of the held-out rows under the threshold that the other parts give.
	Estimate *Estimate `json:"estimate"`
}

// MinAUCRows is the fewest held-out rows of a rare class for which its AUC is reported.
const MinAUCRows = 5

// RareClass has the held-out metrics of the rarest class.
type RareClass struct {
	Class  int     `json:"class"` // its index
	Rows   int     `json:"rows"`
	Found  int     `json:"found"`
	Recall float64 `json:"recall"`

	// These rank the class against all others. They are 0 if Rows < MinAUCRows.
	AUC                           float64 `json:"auc,omitzero"`
	AUCStandardError              float64 `json:"auc_standard_error,omitzero"`
	AveragePrecision              float64 `json:"average_precision,omitzero"`
	AveragePrecisionStandardError float64 `json:"average_precision_standard_error,omitzero"`
}

// An Agreement compares two ways of running a model, on a sample of its training
// rows that includes the most extreme ones.
type Agreement struct {
	Rows int `json:"rows"`

	// Difference is the fraction of rows whose class differs, or the root mean
	// squared difference in the target's units, averaged over the outputs.
	Difference float64 `json:"difference"`

	// Outputs has the difference of each target, if there are several.
	Outputs []float64 `json:"outputs,omitzero"`
}

// A Trial is the held-out error of one recipe that was tried: the fraction of wrong
// classes, or the [Estimate]'s metric in a regression. Its Name is [Recipe.String].
type Trial struct {
	Name  string   `json:"name"`
	Error float64  `json:"error"`
	Value *float64 `json:"value,omitzero"` // of Plan.Metric, if that is set
	Bytes int      `json:"bytes,omitzero"` // of its integer program, in a search by size

	Cost chip.Cost `json:"cost,omitzero"` // in a search for a chip
}

// StartingModelTrial is the Name of the first [Trial] of fine-tuning: the model before any update.
const StartingModelTrial = "the starting model"

// A Point is one point of a learning curve. The losses are log loss, or a regression's loss: in
// the target's units if there is one, and in standard units for several. The training loss
// includes the recipe's noise.
type Point struct {
	Epoch    float64 `json:"epoch"`
	Training float64 `json:"training"`
	HeldOut  float64 `json:"held_out"`
}

// Progress is a snapshot of a run.
type Progress struct {
	Stage   string  // what is being done, as a phrase
	Done    float64 // of that stage, from 0 to 1
	Elapsed time.Duration
}
