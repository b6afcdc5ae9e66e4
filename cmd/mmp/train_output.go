package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

// printSummary prints the validation metrics, the model and its cost, and a next command.
func (c *trainCmd) printSummary(m *mmp.Model, seconds float64, outOfFoldSummary string) error {
	report, counts := m.Training, m.Network.Count()
	activationBits, hasChip := cmp.Or(m.ActivationBits, 32), m.Budget.Chip != ""
	var cost chip.Cost
	if hasChip {
		var err error
		if cost, err = m.MeasureCost(""); err != nil {
			return err
		}
	}
	if c.JSON {
		kernel, _ := mmp.Kernel()
		warnings := make([]string, len(report.Warnings))
		for i, warning := range report.Warnings {
			warnings[i] = translateMessage(warning)
		}
		summary := map[string]any{
			"model": c.Output, "rows": report.Rows, "epochs": max(math.Round(report.Epochs), 1),
			"seconds": seconds, "kernel": kernel, "form": m.Network.Form(), "multiplications": counts.Multiplications,
			"estimate": report.Estimate, "trials": report.Trials, "recipe": report.Plan, "interrupted": report.Interrupted,
			"integer": report.Integer, "warnings": warnings, "activation_bits": activationBits,
		}
		if outOfFoldSummary != "" {
			summary["out_of_fold"] = c.OutOfFold
		}
		if report.Detector != nil {
			summary["detector"] = report.Detector
		}
		if hasChip {
			summary["chip"], summary["flash"], summary["ram"], summary["cycles"] = m.Budget.Chip, cost.Flash, cost.RAM, cost.Cycles
		}
		return printJSON(summary)
	}

	var p page
	addValidation(&p, m)
	network := fmt.Sprintf("%s form, %d weights, %d multiplications", m.Network.Form(), counts.Weights, counts.Multiplications)
	if memberCount := countMembers(&report.Plan); memberCount > 1 {
		network = fmt.Sprintf("ensemble of %d, %s", memberCount, network)
	}
	p.row("network", network)
	if integer, err := m.Integer(); err == nil {
		p.row("size", fmt.Sprintf("%d bytes as C, with %d-bit activations", integer.Program().Bytes(), activationBits))
	}
	if hasChip {
		p.row("chip", fmt.Sprintf("%s: at most %v", m.Budget.Chip, cost))
	}
	if report.Integer != nil {
		p.row("integers", describeAgreement(m, report.Integer))
	}
	if report.Plan.Monotone() {
		p.row("monotone", describeConstraints(m))
	}
	p.row("trained", fmt.Sprintf("%d rows in %.1f s", report.Rows, seconds))
	if outOfFoldSummary != "" {
		p.row("out of fold", outOfFoldSummary)
	}
	p.row("saved", c.Output)
	switch {
	case isStream(c.Output):
	case hasChip || c.MaxBytes > 0:
		p.row("next", "mmp export "+quoteForShell(c.Output)+" --to c -o model_c")
	default:
		p.row("next", "mmp inspect "+quoteForShell(c.Output))
	}
	addSizeTradeoff(&p, m)
	return p.print()
}

// quoteForShell returns path as one argument of a POSIX shell.
func quoteForShell(path string) string {
	if shellWord.MatchString(strings.ReplaceAll(path, string(os.PathSeparator), "")) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

func countMembers(plan *train.Plan) (count int) {
	for _, r := range plan.Recipes {
		count += max(r.Copies, 1)
	}
	return count
}

// describeAgreement compares the integer program with the network in floats.
func describeAgreement(m *mmp.Model, a *train.Agreement) string {
	rows := fmt.Sprint(a.Rows, " training rows")
	if a.Rows > m.Training.Rows {
		rows = fmt.Sprint(a.Rows, " rows, including those dropped from training")
	}
	if !m.IsRegression() {
		return fmt.Sprintf("the same class as floats on %.2f%% of %s", 100*(1-a.Difference), rows)
	}
	differences := []string{formatRounded(a.Difference)}
	for k, difference := range a.Outputs {
		differences = append(differences[:k], fmt.Sprintf("%s (%s)", formatRounded(difference), m.Target.Outputs[k].Name))
	}
	return fmt.Sprintf("within %s RMS of floats, on %s", strings.Join(differences, ", "), rows)
}

// describeConstraints lists the monotonicity constraints, which training has proved from the weights.
func describeConstraints(m *mmp.Model) string {
	subject := "the prediction"
	if !m.IsRegression() {
		subject = fmt.Sprintf("P(%s)", m.Target.Classes[1])
	}
	var clauses []string
	increasing, decreasing := m.ListConstraints()
	if len(increasing) > 0 {
		clauses = append(clauses, "increasing in "+strings.Join(increasing, ", "))
	}
	if len(decreasing) > 0 {
		clauses = append(clauses, "decreasing in "+strings.Join(decreasing, ", "))
	}
	return subject + " is provably " + strings.Join(clauses, "; ")
}

// addValidation adds what was measured on the held-out rows.
func addValidation(p *page, m *mmp.Model) {
	report := m.Training
	if e := report.Estimate; e != nil && m.Anomaly == nil {
		if e.Outputs == nil {
			addEstimate(p, m, e, "")
		}
		for k, output := range e.Outputs {
			if output.Rows > 0 {
				addEstimate(p, m, output, m.Target.Outputs[k].Name+": ")
			}
		}
		if len(report.Trials) > 0 && report.Trials[0].Name == train.StartingModelTrial {
			p.row("warm start", fmt.Sprintf("%s %s before fine-tuning", formatTrialMetric(m), formatTrialValue(m, report.Trials[0])))
		}
		if e.Seen {
			p.row("warning", "optimistic if the starting model was trained on those rows; pass --valid with new ones")
		}
		if e.Worst != nil {
			p.row("worst case", fmt.Sprintf("%s under perturbations of up to %v", describeWorstCase(m, *e.Worst), report.Plan.Robust))
		}
	}
	if report.Detector != nil {
		showDetector(p, m, report.Detector)
	}
}

func describeWorstCase(m *mmp.Model, worstError float64) string {
	switch {
	case !m.IsRegression():
		return fmt.Sprintf("accuracy at least %.2f%%", 100*(1-worstError))
	case len(m.Target.Outputs) > 0:
		return fmt.Sprintf("mean RMSE of the targets at most %.5g", worstError)
	}
	return fmt.Sprintf("RMSE at most %.5g", worstError)
}

// formatValue formats a value of the metric of e.
func formatValue(m *mmp.Model, e *train.Estimate, x float64) string {
	switch {
	case e.IsPercentage():
		return formatMetric("%.2f%%", 100*x)
	case m.IsRegression():
		return formatMetric("%.5g", x)
	}
	return formatMetric("%.4f", x)
}

// formatEstimate returns the metric of e by name, with its value and its standard error.
func formatEstimate(m *mmp.Model, e *train.Estimate) string {
	standardError := strings.TrimSuffix(formatValue(m, e, e.StandardError), "%")
	if m.IsRegression() {
		standardError = formatRounded(e.StandardError)
	}
	return fmt.Sprintf("%s %s ± %s", e.FormatMetric(), formatValue(m, e, e.Value), standardError)
}

// addEstimate adds the estimate of one target, its baseline, and the metrics of a rare class.
func addEstimate(p *page, m *mmp.Model, e *train.Estimate, prefix string) {
	value, classCount := formatEstimate(m, e), m.CountKnownClasses()
	if !e.BeatsBaseline {
		value += ", no better than the baseline"
	}
	p.row("validation", fmt.Sprintf("%s%s (%s, %s)", prefix, value, e.Method, formatRowCount(e.Rows)))
	p.row("baseline", fmt.Sprintf("%s%s %s, by always predicting %s", prefix, e.FormatMetric(), formatValue(m, e, e.Baseline), e.DescribeBaseline(classCount)))
	isBinary := len(m.Target.Classes) == 2
	if rare := e.RareClass; rare != nil {
		text := fmt.Sprintf("%q: recall %.1f%% (%d of %d)", m.Target.Classes[rare.Class], 100*rare.Recall, rare.Found, rare.Rows)
		if isRepeated := e.Metric == metrics.AUC && classCount == 2; rare.Rows >= train.MinAUCRows && !isRepeated {
			text += fmt.Sprintf(", AUC %.3f", rare.AUC)
		}
		if p.row("rare class", text); rare.Recall < 0.5 && rare.AUC > 0.6 && isBinary && m.ScoreShift == 0 {
			p.row("", "for higher recall, at the cost of false positives, pass --threshold or --balance")
		}
	}
	if e.Metric == metrics.F1 && isBinary && m.Training.Plan.Threshold == 0 && m.ScoreShift != 0 {
		p.row("threshold", fmt.Sprintf("%q where its probability is above %.4g, which maximizes the held-out F1", m.Target.Classes[1], m.Threshold()))
	}
}

func formatRowCount(count int) string {
	if count == 1 {
		return "1 row"
	}
	return fmt.Sprint(count, " rows")
}

// formatRounded writes two significant digits, or a moderate number's whole integer part.
func formatRounded(x float64) string {
	if x >= 10 && x < 1e5 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.2g", x)
}

// A progressBar shows each stage of training, if standard error is a terminal.
type progressBar struct{ *progressbar.ProgressBar }

const barSteps = 1000

func newProgressBar() progressBar {
	return progressBar{progressbar.NewOptions(barSteps,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(true),
	)}
}

func (b progressBar) showProgress(p train.Progress) {
	b.Describe(p.Stage)
	b.Set(min(int(p.Done*barSteps), barSteps-1)) // a full bar would stop for good
}

func (b progressBar) clearLine() { b.Clear() }
