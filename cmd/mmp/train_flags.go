package main

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// fitFlags are the flags of train that become [mmp.FitOptions].
type fitFlags struct {
	Task        string   `group:"Columns:" enum:",classify,regress,anomaly" default:"" placeholder:"TASK" help:"classify or regress, inferred from the target by default; or anomaly, which trains on normal rows and needs no target."`
	Positive    string   `group:"Columns:" placeholder:"CLASS" help:"The positive class of a binary target; the minority class by default. With --task anomaly, the label of the anomalies, which are excluded from training."`
	Ignore      []string `group:"Columns:" placeholder:"COLS" help:"Columns to exclude from the inputs."`
	Categorical []string `group:"Columns:" placeholder:"COLS" help:"Columns to treat as categorical, even if they look like numbers, dates or IDs."`
	Numeric     []string `group:"Columns:" placeholder:"COLS" help:"Columns to keep as numeric inputs, even if they look like IDs, timestamps or target leaks."`
	Order       []string `group:"Columns:" sep:"none" placeholder:"COL=A,B,C" help:"An ordered categorical column, with its categories from lowest to highest. Repeat it for more columns. A backslash escapes the next character."`
	Weight      string   `group:"Columns:" placeholder:"COL" help:"A column of sample weights."`

	KeepOutliers bool `group:"Columns:" help:"Disable outlier handling: clamp no input, and drop no row as an outlier or as a row of totals."`

	Clips bool `group:"Signals:" help:"Treat each recording as one example, padded or cropped to the window. The default for many short files."`

	FalseAlarmRate rate `group:"Anomalies:" placeholder:"R" help:"With --task anomaly, the target false alarm rate on normal rows, as in 0.001 or 0.1%. The default is 1%."`
	UnknownRate    rate `group:"Anomalies:" placeholder:"R" help:"Let a classifier predict unknown for out-of-distribution rows. R is the target rate of that prediction on in-distribution rows."`

	Split      string `group:"Validation:" enum:"auto,random,time" default:"auto" placeholder:"SPLIT" help:"How to hold out rows: random, time (the latest rows), or auto, which detects duplicates, groups and time order."`
	Group      string `group:"Validation:" placeholder:"COL" help:"A column of group IDs. The rows of a group stay on one side of every split."`
	TimeColumn string `group:"Validation:" placeholder:"COL" help:"A column of timestamps or numbers that orders the rows in time."`

	Form     nn.Form      `group:"The network:" enum:",general,type1,type2,type3" default:"" placeholder:"FORM" help:"The form of the network: general, type1, type2 or type3. Chosen by default."`
	Linear   train.Linear `group:"The network:" enum:",pow2,ternary,signs,float" default:"" placeholder:"KIND" help:"The weights of linear layers: pow2 (powers of two, the default), ternary, signs or float."`
	Layers   string       `group:"The network:" placeholder:"SPEC" help:"The layers, as in linear:256,min/2,max/2,linear or, for a signal, conv:16:size=9,max-pool:2,relu,max+sum-pool,linear."`
	Segments count        `group:"The network:" placeholder:"N" help:"Piecewise-linear segments for each numeric column; 1 disables them."`
	MaxBytes size         `group:"The network:" placeholder:"N" help:"Search for the best model whose integer program fits in N bytes, as in 2048 or 4k."`

	Chip           chip.Name `group:"The chip:" enum:",avr,cortex-m0,cortex-m4,rv32i,rv32ec" default:"" placeholder:"CHIP" help:"Search for the best model on avr, cortex-m0, cortex-m4, rv32i or rv32ec. The default limit is 8k of flash."`
	MaxFlash       size      `group:"The chip:" placeholder:"N" help:"Maximum bytes of code and constants on that chip, as in 16k."`
	MaxRAM         size      `group:"The chip:" name:"max-ram" placeholder:"N" help:"Maximum bytes of RAM on that chip: the stack, and the state of a streaming signal model."`
	MaxCycles      count     `group:"The chip:" placeholder:"N" help:"Maximum worst-case cycles on that chip, per row or per hop of a signal."`
	ActivationBits count     `group:"The chip:" placeholder:"BITS" help:"Bit width of the integer activations: 8, 16 or 32. Chosen by validation under a budget, and otherwise 32."`

	Increasing []string   `group:"Guarantees:" placeholder:"COLS" help:"Numeric or ordered columns in which the prediction, or the probability of --positive, is constrained to be non-decreasing."`
	Decreasing []string   `group:"Guarantees:" placeholder:"COLS" help:"Numeric or ordered columns in which it is constrained to be non-increasing."`
	Robust     verify.Eps `group:"Guarantees:" placeholder:"EPS" help:"Train for certified robustness to perturbations of EPS: a fraction of each column's range, or COL=AMOUNT,…."`
	Threshold  *float64   `group:"Guarantees:" placeholder:"P" help:"The decision threshold: predict --positive where its probability is above P."`

	Metric    string        `group:"Validation:" enum:",accuracy,balanced_accuracy,auc,average_precision,log_loss,f1,rmse,mae" default:"" placeholder:"NAME" help:"The metric for model selection and validation: accuracy, balanced_accuracy, auc, average_precision, log_loss or f1; for a regression, rmse or mae."`
	Valid     string        `group:"Validation:" placeholder:"FILE" help:"A validation set, used instead of holding out training rows."`
	Recipe    string        `group:"Training:" placeholder:"FILE" help:"Reuse the hyperparameters of a run, with no search. FILE is its model, the output of --json, or the recipe alone as JSON."`
	From      string        `group:"Training:" placeholder:"MODEL" help:"Warm start: fine-tune a trained or imported model."`
	Loss      string        `group:"Training:" placeholder:"LOSS" help:"The loss of a regression: squared (the default), absolute, huber, poisson or quantile:Q, as in quantile:0.9."`
	Balance   bool          `group:"Training:" help:"Weight the classes inversely to their frequencies."`
	Normalize *bool         `group:"Training:" negatable:"" help:"Periodically normalize dense min-plus and max-plus layers, so that weights that are never selected get gradients again."`
	Epochs    count         `group:"Training:" placeholder:"N" help:"Training epochs for each network."`
	Batch     count         `group:"Training:" placeholder:"N" help:"The batch size, in rows."`
	Time      time.Duration `group:"Training:" placeholder:"DURATION" help:"The time budget, as in 30s or 10m. A larger one allows a wider search."`
	Seed      uint64        `group:"Training:" placeholder:"N" help:"The random seed."`
	Threads   count         `group:"Training:" placeholder:"N" help:"The maximum number of threads. It does not change the model."`

	recipeSignal *data.Signal // that of the model given to --recipe, if it has one
}

// A count is a flag's value that must be positive, so that 0 means "not given".
type count int

func (n count) Validate() error {
	if n < 1 {
		return errors.New("must be at least 1")
	}
	return nil
}

// A rate is a positive fraction, which may be written as a percentage.
type rate float64

func (r *rate) UnmarshalText(text []byte) error {
	number, isPercent := strings.CutSuffix(string(text), "%")
	if isPercent {
		number += "e-2"
	}
	x, err := strconv.ParseFloat(number, 64)
	if *r = rate(x); err != nil || !(x > 0) {
		return fmt.Errorf("%q is not a rate above 0; write 0.01, or 1%%", text)
	}
	return nil
}

// A size is a positive number of bytes.
type size int

var sizeSyntax = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?) ?(?:([km])i?)?b?$`)

func (n *size) UnmarshalText(text []byte) error {
	if parts := sizeSyntax.FindStringSubmatch(string(text)); parts != nil {
		x, _ := strconv.ParseFloat(parts[1], 64)
		*n = size(min(x*map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20}[strings.ToLower(parts[2])], 1<<30))
	}
	if *n < 1 {
		return fmt.Errorf("%q is not a size; write 2048, or 2k", text)
	}
	return nil
}

func (c *fitFlags) fitOptions() (*mmp.FitOptions, error) {
	o := &mmp.FitOptions{
		Task: c.Task, Positive: c.Positive, Weight: c.Weight, Group: c.Group,
		Split: c.Split, TimeColumn: c.TimeColumn, KeepOutliers: c.KeepOutliers,
		Clips:  c.Clips,
		Ignore: c.Ignore, Categorical: c.Categorical, Numeric: c.Numeric,
		Note: printWarning,
		Form: c.Form, Linear: c.Linear, Layers: c.Layers, Segments: int(c.Segments),
		Epochs: int(c.Epochs), Batch: int(c.Batch), Balance: c.Balance, Loss: c.Loss, Metric: c.Metric,
		MaxBytes: int(c.MaxBytes), Normalize: c.Normalize,
		Chip: c.Chip, MaxFlash: int(c.MaxFlash), MaxRAM: int(c.MaxRAM), MaxCycles: int(c.MaxCycles), ActivationBits: int(c.ActivationBits),
		FalseAlarmRate: float64(c.FalseAlarmRate), UnknownRate: float64(c.UnknownRate),
		Seed: c.Seed, Time: c.Time, Threads: int(c.Threads),
	}
	o.Increasing, o.Decreasing, o.Robust = c.Increasing, c.Decreasing, c.Robust
	if c.Threshold != nil {
		if o.Threshold = *c.Threshold; o.Threshold == 0 {
			return nil, usagef("--threshold must be a probability between 0 and 1")
		}
	}
	if c.Time < 0 {
		return nil, usagef("--time cannot be negative")
	}
	var err error
	if o.Order, err = parseOrders(c.Order); err != nil {
		return nil, err
	}
	if c.Recipe != "" {
		o.Plan, c.recipeSignal, err = readPlan(c.Recipe)
	}
	return o, err
}

// inheritSignal gives o the window, hop, clips and layout of s that no flag overrules and that suit t.
func inheritSignal(o *mmp.FitOptions, s *data.Signal, t *data.Table) {
	if s == nil || o.Layout != "" || o.From != nil {
		return
	}
	if _, err := t.WithLayout(s.Layout); err == nil && o.Window == 0 && o.Hop == 0 && !o.Clips {
		o.Layout = s.Layout
	} else if len(t.Shape()) <= 1 {
		o.Clips = o.Clips || s.Clips && o.Hop == 0
		if o.Window = cmp.Or(o.Window, s.Length); o.Window == s.Length {
			o.Hop = cmp.Or(o.Hop, s.Hop)
		}
	}
}

// readPlan reads the plan and any signal of a model, or a plan written as JSON: by itself, or as
// the "recipe" of what train or inspect prints with --json.
func readPlan(path string) (*train.Plan, *data.Signal, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	if m, err := mmp.Read(bytes.NewReader(text)); err == nil {
		if m.Training == nil {
			return nil, nil, fmt.Errorf("%s: the model was not trained by mmp, so it has no recipe", path)
		}
		return &m.Training.Plan, m.Schema.Signal, nil
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var summary struct {
		Recipe jsontext.Value `json:"recipe"`
	}
	if json.Unmarshal(text, &summary) == nil && summary.Recipe != nil {
		text = summary.Recipe
	}
	var plan train.Plan
	if err := json.Unmarshal(text, &plan, json.RejectUnknownMembers(true)); err != nil {
		return nil, nil, fmt.Errorf("%s: neither a model nor a recipe: %w", path, err)
	}
	return &plan, nil, nil
}
