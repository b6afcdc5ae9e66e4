package report

import (
	"math"
	"slices"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/verify"
)

// A certificateSection plots what is proved against the size of a perturbation.
type certificateSection struct {
	RowCount int // of the sample that it is computed on
	Charts   []*chart
}

func (p *page) addCertificates() error {
	m := p.Model
	if !slices.ContainsFunc(m.Schema.Fields, func(f data.Field) bool { return f.Kind == data.Numeric && f.Min < f.Max }) {
		return nil
	}
	distances := []float64{1e-4, 3e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2}
	if m.Schema.Signal != nil { // intervals widen at every layer, and its networks are deep
		distances = []float64{1e-6, 1e-5, 3e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1}
	}
	title, y, rowCount := "Certified accuracy", axis{Title: "Correct and certified " + p.RowNoun, isPercent: true}, 2000
	if m.IsRegression() { // its bounds take far longer
		title, y, rowCount = "Certified output range", axis{Title: "Mean width of the range", isLog: true}, 100
	} else if p.targets == nil {
		title, y.Title = "Certified "+p.RowNoun, "Fraction of "+p.RowNoun
	}
	samples := p.sampleCertifiedRows(p.limitCertifiedRows(rowCount, len(distances)))
	rows := slices.Concat(samples...)
	byDistance := make([]map[int]mmp.Certificate, len(distances))
	for i := range byDistance {
		byDistance[i] = map[int]mmp.Certificate{}
	}
	if err := p.certifyRows(byDistance, rows, distances); err != nil {
		return err
	}
	p.Certificates = &certificateSection{RowCount: len(rows)}
	for _, output := range p.ListPlottedOutputs() {
		x := axis{Title: "Perturbation ε, as a fraction of the training range", isLog: true, isPercent: true, isTight: true}
		c := &chart{Title: title + formatColumnSuffix(": ", output.Column), X: x, Y: y}
		for class, sample := range samples {
			var points []point
			for i, eps := range distances {
				points = append(points, point{eps, p.averageCertificates(byDistance[i], sample, output.index)})
			}
			name := ""
			if len(samples) > 1 {
				name = "Actual class " + formatText(m.Target.Classes[class])
			}
			if len(sample) > 0 {
				c.addSeries(name, getSeriesStyle(class), lineShape, points...)
				c.addSeries("", getSeriesStyle(class), dotShape, points...)
			}
		}
		p.Certificates.Charts = append(p.Certificates.Charts, c.fitAxes(0))
	}
	return nil
}

// sampleCertifiedRows returns a sample for each curve, with up to rowCount rows in all. Each of
// two classes has its own, since the overall certified accuracy would hide a rare class.
func (p *page) sampleCertifiedRows(rowCount int) (samples [][]int) {
	if p.targets == nil || p.Model.IsRegression() {
		return [][]int{p.sampleRows(rowCount)}
	}
	if len(p.Model.Target.Classes) > 2 {
		return [][]int{p.sampleMatchingRows(rowCount, func(row int) bool { return !math.IsNaN(p.targets[row]) })}
	}
	for class := range 2 {
		samples = append(samples, p.sampleMatchingRows(rowCount/2, func(row int) bool { return p.targets[row] == float64(class) }))
	}
	return samples
}

// certifyRows sets byDistance[i][row] to the certificate of each row at distances[i], which ascend.
// For a classifier it is a binary search: a certificate holds at every smaller distance, and a row
// that is not certified counts as such at every larger one.
func (p *page) certifyRows(byDistance []map[int]mmp.Certificate, rows []int, distances []float64) error {
	if len(rows) == 0 || len(distances) == 0 {
		return nil
	}
	middle := (len(distances) - 1) / 2
	certificates, err := p.Model.Certify(p.selectRows(rows), verify.Eps{Share: distances[middle]})
	if err != nil {
		return err
	}
	var lowerRows, upperRows []int
	for i, row := range rows {
		for _, byRow := range byDistance { // a recursive call overwrites its half
			byRow[row] = certificates[i]
		}
		if !certificates[i].Certified {
			lowerRows = append(lowerRows, row)
		}
		if certificates[i].Certified || p.Model.IsRegression() {
			upperRows = append(upperRows, row)
		}
	}
	if err := p.certifyRows(byDistance[:middle], lowerRows, distances[:middle]); err != nil {
		return err
	}
	return p.certifyRows(byDistance[middle+1:], upperRows, distances[middle+1:])
}

// averageCertificates returns the weighted mean width of one output's bounds, or the fraction
// of rows that are certified and, if the table has targets, correct.
func (p *page) averageCertificates(byRow map[int]mmp.Certificate, rows []int, output int) float64 {
	var mean metrics.Mean
	for _, row := range rows {
		if c := byRow[row]; p.Model.IsRegression() {
			mean.Add(c.Bounds[output].High-c.Bounds[output].Low, p.getWeight(row))
		} else {
			mean.AddCondition(c.Certified && (p.targets == nil || p.targets[row] == float64(c.Prediction.Class)), p.getWeight(row))
		}
	}
	return mean.Value()
}
