package main

import "github.com/mmp/mmp"

type thresholdCmd struct {
	Model       string  `arg:"" help:"A binary classifier."`
	Probability float64 `arg:"" help:"The decision threshold: predict the positive class where its probability is above this."`
	Output      string  `short:"o" required:"" placeholder:"MODEL" help:"Where to write the new model, or - for standard output."`
}

func (*thresholdCmd) Help() string {
	return `Folds the decision threshold into the network, so that predictions, exports and certificates all use it. Probabilities do not change. Validation estimates that depend on the threshold, such as accuracy, no longer apply; measure the new model with eval.

    mmp threshold model.mmp 0.2 -o high-recall.mmp`
}

func (c *thresholdCmd) Run() error {
	if !(c.Probability > 0 && c.Probability < 1) {
		return usagef("the decision threshold is %v; it must be a probability between 0 and 1", c.Probability)
	}
	if err := prepareOutput(c.Output, c.Model); err != nil {
		return err
	}
	m, err := mmp.Load(c.Model)
	if err != nil {
		return err
	}
	if m, err = m.WithThreshold(c.Probability); err != nil {
		return err
	}
	return saveModel(c.Output, m)
}
