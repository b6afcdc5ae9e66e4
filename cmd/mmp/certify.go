package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
	"github.com/mmp/mmp/verify"
)

type certifyCmd struct {
	Model   string     `arg:"" help:"The model file."`
	Data    []string   `arg:"" sep:"none" help:"The rows to certify: files, directories, or - for standard input."`
	Eps     verify.Eps `required:"" placeholder:"EPS" help:"The maximum perturbation of numeric columns: a fraction of each one's training range, or COL=AMOUNT,… in their own units. A channel's amount applies to each of its samples."`
	Rows    string     `placeholder:"FILE" help:"Write each row's certificate to this CSV file, or - for standard output."`
	Integer bool       `help:"Certify the integer program, which the exported C and Verilog run."`
	jsonFlag
	inputFlags
}

func (*certifyCmd) Help() string {
	return `Proves, row by row, that no perturbation within EPS changes the class, or bounds each output of a regression. A row that is not certified may still be robust.

With --rows it also searches for the largest radius that it can prove: a fraction of the ranges, or a multiple of the amounts.

    mmp certify model.mmp test.csv --eps 0.01
    mmp certify model.mmp test.csv --eps income=500,age=1 --rows certificates.csv`
}

// A certificateSummary aggregates the certificates of a table. A metric that does not
// apply to the model, or that needs a target which the table lacks, is NaN.
type certificateSummary struct {
	Rows              int     `json:"rows"`
	Eps               string  `json:"eps"`
	Certified         float64 `json:"certified"` // the fraction of all rows, correct or not
	Accuracy          float64 `json:"accuracy"`
	CertifiedAccuracy float64 `json:"certified_accuracy"`
	MedianRadius      float64 `json:"median_radius"`
	MeanWidth         float64 `json:"mean_width"` // over all rows and outputs, as is MaxWidth
	MaxWidth          float64 `json:"max_width"`

	Outputs []outputWidths `json:"outputs,omitzero"` // nil unless there are several
}

type outputWidths struct {
	Column    string  `json:"column"`
	MeanWidth float64 `json:"mean_width"`
	MaxWidth  float64 `json:"max_width"`
}

func (c *certifyCmd) Run() error {
	m, err := integerFlag{c.Integer}.load(c.Model)
	if err != nil {
		return err
	}
	if _, _, err := c.Eps.Resolve(m.Schema); err != nil {
		return fmt.Errorf("--eps: %w", err)
	}
	if c.Rows != "" {
		if err := prepareOutput(c.Rows, append([]string{c.Model, c.Labels}, c.Data...)...); err != nil {
			return err
		}
	}
	c.expectInputsAndTarget(m)
	t, err := c.read(c.Data...)
	if err != nil {
		return err
	}
	rows, err := m.Schema.Bind(t)
	if err != nil {
		return err
	}
	if rows.Len() == 0 {
		return fmt.Errorf("%s has no rows", files.NamePaths(c.Data))
	}
	reportDrift(rows)

	certificates, err := m.Certify(t, c.Eps)
	if err != nil {
		return err
	}
	nan := math.NaN()
	summary := certificateSummary{len(certificates), c.Eps.String(), nan, nan, nan, nan, nan, nan, nil}
	if m.IsRegression() {
		summary.measureWidths(m, certificates)
	} else if err := summary.measureAccuracies(m, t, certificates); err != nil {
		return err
	}
	if c.Rows != "" {
		if summary.MedianRadius, err = c.writeRows(m, t, certificates); err != nil {
			return err
		}
	}
	if c.JSON {
		return printJSON(summary)
	}
	return summary.print()
}

func (s *certificateSummary) measureWidths(m *mmp.Model, certificates []mmp.Certificate) {
	s.MeanWidth, s.MaxWidth = 0, 0
	columns := m.Target.Columns()
	for output, column := range columns {
		widths := outputWidths{Column: column.Name}
		for _, c := range certificates {
			width := c.Bounds[output].High - c.Bounds[output].Low
			widths.MeanWidth += width / float64(len(certificates))
			widths.MaxWidth = max(widths.MaxWidth, width)
		}
		s.MeanWidth += widths.MeanWidth / float64(len(columns))
		s.MaxWidth = max(s.MaxWidth, widths.MaxWidth)
		if len(columns) > 1 {
			s.Outputs = append(s.Outputs, widths)
		}
	}
}

func (s *certificateSummary) measureAccuracies(m *mmp.Model, t *data.Table, certificates []mmp.Certificate) error {
	targets := slices.Repeat([]float64{math.NaN()}, len(certificates))
	if len(m.Target.Classes) > 0 {
		if values, err := m.ReadTargets(t); err == nil {
			targets = values
		} else if !errors.Is(err, data.ErrNoColumn) {
			return err
		}
	}
	var certified, labelled, correct, certifiedCorrect float64
	for row, c := range certificates {
		isCorrect := targets[row] == float64(c.Prediction.Class)
		certified += toIndicator(c.Certified)
		labelled += toIndicator(!math.IsNaN(targets[row]))
		correct += toIndicator(isCorrect)
		certifiedCorrect += toIndicator(isCorrect && c.Certified)
	}
	s.Certified, s.Accuracy, s.CertifiedAccuracy = certified/float64(s.Rows), correct/labelled, certifiedCorrect/labelled
	if unlabelled := s.Rows - int(labelled); unlabelled > 0 && labelled > 0 {
		logf("%d of %d rows have no %q and are excluded from the accuracies", unlabelled, s.Rows, m.Target.Name)
	}
	return nil
}

func toIndicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// writeRows writes the file that --rows names, and returns the median radius.
func (c *certifyCmd) writeRows(m *mmp.Model, t *data.Table, certificates []mmp.Certificate) (median float64, err error) {
	header, median := nameOutputColumns(m, "prediction", "low", "high"), math.NaN()
	formatRow := func(row int) (cells []string) {
		for output, prediction := range certificates[row].Prediction.AppendStrings(nil) {
			bounds := certificates[row].Bounds[output]
			cells = append(cells, prediction, formatScore(bounds.Low), formatScore(bounds.High))
		}
		return cells
	}
	if !m.IsRegression() {
		radii, err := m.Radii(t, c.Eps)
		if err != nil {
			return 0, err
		}
		header, median = []string{"prediction", "certified", "radius"}, slices.Sorted(slices.Values(radii))[len(radii)/2]
		formatRow = func(row int) []string {
			// The radius has full precision, since a rounded one could exceed what was proved.
			radius := strconv.FormatFloat(radii[row], 'g', -1, 64)
			return []string{certificates[row].Prediction.Label, strconv.FormatBool(certificates[row].Certified), radius}
		}
	}
	return median, writeOutput(c.Rows, func(w io.Writer) error {
		out := files.NewWriter(w)
		for row, location := range locateWindows(t, c.Data) {
			names, cells := location.listCells()
			if row == 0 {
				out.Write(append(names, header...)...)
			}
			out.Write(append(cells, formatRow(row)...)...)
		}
		return out.Flush()
	})
}

func (s *certificateSummary) print() error {
	var p page
	p.row("rows", s.Rows)
	p.row("eps", s.Eps)
	if s.Outputs != nil {
		p.row()
		p.row("output", "mean width", "maximum width")
		for _, o := range s.Outputs {
			p.row(o.Column, formatMetric("%.6g", o.MeanWidth), formatMetric("%.6g", o.MaxWidth))
		}
		return p.print()
	}
	addMetric := func(name, format string, x float64) {
		if !math.IsNaN(x) {
			p.row(name, fmt.Sprintf(format, x))
		}
	}
	addMetric("certified", "%.2f%%", 100*s.Certified)
	addMetric("accuracy", "%.2f%%", 100*s.Accuracy)
	addMetric("certified accuracy", "%.2f%%", 100*s.CertifiedAccuracy)
	addMetric("median radius", "%.3g", s.MedianRadius)
	addMetric("mean width", "%.6g", s.MeanWidth)
	addMetric("maximum width", "%.6g", s.MaxWidth)
	return p.print()
}
