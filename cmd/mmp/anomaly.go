package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
	"github.com/mmp/mmp/train"
)

// anomalyLabelFlags is embedded in each command that compares an anomaly model with labels.
type anomalyLabelFlags struct {
	Target   string `group:"Anomaly models:" placeholder:"COL" help:"The column that labels rows as normal or anomalous. Defaults to the target column of training."`
	Positive string `group:"Anomaly models:" placeholder:"LABEL" help:"The label of an anomaly. Not needed for anomaly, 1, true or yes."`
}

// findDirectoryLabels returns the classes of the subdirectories at the paths, and the class that
// is anomalous by its name, if any. It leaves errors to the code that reads the files.
func findDirectoryLabels(paths []string) (classes []string, positive string) {
	collection, err := files.Collect(paths, nil)
	if err != nil || len(collection.Files) < 2 {
		return nil, ""
	}
	for _, file := range collection.Files {
		if strings.EqualFold(file.Class, mmp.AnomalyClass) {
			positive = file.Class
		}
		if file.IsInClassDirectory() {
			classes = append(classes, file.Class)
		}
	}
	classes = slices.Compact(slices.Sorted(slices.Values(classes)))
	// Beside other names, a subdirectory 1 is more likely the number of a machine or a session.
	if positive == "" && len(classes) == 2 && slices.Contains([]string{"0/1", "false/true", "no/yes"}, strings.ToLower(strings.Join(classes, "/"))) {
		positive = classes[1]
	}
	return classes, positive
}

// inferPositive sets --positive for an anomaly model whose files are labeled by their directories.
func (c *trainCmd) inferPositive() {
	if c.Task != "anomaly" || c.Target != "" || c.Positive != "" || c.Labels != "" {
		return
	}
	var classes []string
	if classes, c.Positive = findDirectoryLabels(c.Data); c.Positive == "" && len(classes) > 1 {
		logf("all %d subdirectories are treated as normal; if one has anomalies, pass its name as --positive", len(classes))
	}
}

// setLabels makes an anomaly model that has not predicted yet read the labels that the flags name, or
// that the directories at the paths give.
func (f *anomalyLabelFlags) setLabels(m *mmp.Model, input *inputFlags, paths []string) error {
	if m.Anomaly == nil {
		if *f != (anomalyLabelFlags{}) {
			return usagef("--target and --positive are for an anomaly model; any other is compared with the target that it was trained on")
		}
		return nil
	}
	labels := *m.Anomaly
	if f.Target != "" && f.Target != labels.Column {
		labels = mmp.AnomalyLabels{Column: f.Target}
	} else if input.Labels != "" {
		labels.Column = cmp.Or(labels.Column, files.LabelColumn)
	}
	if input.Labels == "" && labels.Positive == "" && labels.Normal == nil {
		if classes, positive := findDirectoryLabels(paths); positive != "" || slices.Contains(classes, f.Positive) {
			labels.Column, labels.Positive = cmp.Or(labels.Column, files.LabelColumn), positive
		}
	}
	if labels.Positive = cmp.Or(f.Positive, labels.Positive); labels.Column == "" && f.Positive != "" {
		return usagef("--positive needs the labels; name their column with --target")
	}
	m.Anomaly = &labels
	return nil
}

// checkLabels returns an error if the flags name labels that t lacks. Otherwise labels are optional.
func (f *anomalyLabelFlags) checkLabels(m *mmp.Model, t *data.Table) (err error) {
	if *f != (anomalyLabelFlags{}) {
		_, err = t.Column(m.Anomaly.Column)
	}
	return err
}

// addDetectionMetrics adds the alarms of an anomaly model, and how they agree with any labels.
func addDetectionMetrics(p *page, rowCount int, d *mmp.Detection) {
	formatCount := func(count, total int, fraction float64) string {
		return fmt.Sprintf("%s (%d of %d)", formatMetric("%.2f%%", 100*fraction), count, total)
	}
	p.row("alarms", formatCount(d.Alarms, rowCount, d.AlarmRate))
	if d.NormalRows+d.AnomalousRows == 0 {
		p.linef("for AUC, recall and false alarms, name a column of labels with --target, or the subdirectory of anomalies with --positive")
		return
	}
	p.row("AUC", formatMetric("%.4f", d.AUC))
	p.row("average precision", formatMetric("%.4f", d.AveragePrecision))
	p.row("recall", formatCount(d.Found, d.AnomalousRows, d.Recall))
	p.row("false alarms", formatCount(d.FalseAlarms, d.NormalRows, d.FalseAlarmRate))
	p.row("precision", formatMetric("%.2f%%", 100*d.Precision))
}

// showDetector adds the held-out rate of a model's false alarms, or of its unknown class.
func showDetector(p *page, m *mmp.Model, d *train.Detector) {
	heading, e := "false alarms", d.Estimate
	if m.HasUnknownClass {
		heading = "unknown"
	}
	text := fmt.Sprintf("%.2f%% ± %.2f, for a target of %.3g%% (%s, %d rows)", 100*e.Value, 100*e.StandardError, 100*d.TargetRate, e.Method, e.Rows)
	if d.HasTooFewRows {
		text += "; too few rows for that target"
	}
	p.row(heading, text)
	p.row("prototypes", d.Prototypes)
}
