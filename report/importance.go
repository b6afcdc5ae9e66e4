package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/argsort"
)

// Limits that keep the section readable, and quick to compute.
const (
	maxExplainedRowCount = 200
	maxBarCount          = 20
	timeRangeCount       = 64 // the resolution of the plot of a window
)

// A featureSection shows how one output depends on the features.
type featureSection struct {
	RowCount int // of the sample that it is computed on

	Importance   []bar
	FeatureCount int      // of which Importance has the highest
	HeatMap      *heatMap // replaces Importance for an image
	Timeline     *chart   // of a signal model

	Dependence []*chart
}

// A bar is a named value, with its length in percent.
type bar struct {
	Name          string
	Value, Length float64
}

// A heatMap shows a value for each pixel of an image.
type heatMap struct {
	Width, Height int
	Pixels        []pixel
	Maximum       float64
}

type pixel struct {
	X, Y  int
	Shade float64
}

func (p *page) addFeatures() error {
	schema := p.Model.Schema
	rows := p.sampleRows(p.limitExplainedRows(maxExplainedRowCount))
	for _, output := range p.ListPlottedOutputs() {
		contributions, err := p.computeContributions(output.index, rows)
		if err != nil {
			return err
		}
		importances := p.computeImportances(contributions, rows)
		s := &featureSection{RowCount: len(rows)}
		output.Features = s
		if schema.Signal != nil {
			p.addChannels(s, p.computeChannelImportances(contributions, rows), importances)
		} else if len(schema.Shape) == 2 || len(schema.Shape) == 3 {
			s.HeatMap = newHeatMap(schema.Shape[1], schema.Shape[0], importances)
		} else {
			fields := slices.DeleteFunc(s.addBars(schema.Names(), importances), func(field int) bool { return importances[field] == 0 })
			if s.Dependence, err = p.plotDependence(output, fields[:min(len(fields), maxDependenceCount)], rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// computeImportances returns the weighted mean magnitude of each column of contributions, which has a slice for each of rows.
func (p *page) computeImportances(contributions [][]float64, rows []int) []float64 {
	importances := make([]float64, len(p.Model.Schema.Fields))
	for i, weight := range p.normalizeWeights(rows) {
		for field, contribution := range contributions[i] {
			importances[field] += weight * math.Abs(contribution)
		}
	}
	return importances
}

// computeChannelImportances is computeImportances for the sum of each channel's contributions in a window.
func (p *page) computeChannelImportances(contributions [][]float64, rows []int) []float64 {
	signal, sums := p.Model.Schema.Signal, make([][]float64, len(rows))
	for i := range sums {
		sums[i] = mmp.SummarizeWindow(signal, contributions[i], 1).SumChannels()
	}
	return p.computeImportances(sums, rows)[:len(signal.Channels)]
}

// addBars adds a bar for each of the highest importances, and returns their indexes in descending order.
func (s *featureSection) addBars(names []string, importances []float64) []int {
	order := argsort.SortIndexes(importances, func(a, b float64) int { return cmp.Compare(b, a) })
	order, s.FeatureCount = order[:min(len(order), maxBarCount)], len(order)
	for _, i := range order {
		s.Importance = append(s.Importance, bar{names[i], importances[i], math.Round(100 * importances[i] / cmp.Or(importances[order[0]], 1))})
	}
	return order
}

// addChannels shows the importance of each channel, and that of its samples against time.
func (p *page) addChannels(s *featureSection, channelImportances, sampleImportances []float64) {
	signal := p.Model.Schema.Signal
	summary := mmp.SummarizeWindow(signal, sampleImportances, timeRangeCount)
	order, shape := s.addBars(signal.Channels, channelImportances), lineShape
	if signal.Length == 1 {
		shape = dotShape
	}
	s.Timeline = &chart{Title: "Importance by position in the window", X: axis{Title: "Sample index", isTight: true}, Y: axis{Title: "Mean absolute contribution"}}
	for rank, channel := range order[:min(len(order), maxStyleCount)] {
		var points []point
		for r, samples := range summary.Ranges {
			points = append(points, point{float64(samples.Start+samples.End-1) / 2, summary.Sums[channel][r] / float64(samples.Len())})
		}
		s.Timeline.addSeries(formatText(signal.Channels[channel]), getSeriesStyle(rank), shape, points...)
	}
	s.Timeline.fitAxes(0)
}

func newHeatMap(width, height int, importances []float64) *heatMap {
	sums := make([]float64, width*height)
	for i, importance := range importances {
		sums[i*len(sums)/len(importances)] += importance
	}
	h := &heatMap{Width: width, Height: height, Maximum: slices.Max(sums)}
	for i, sum := range sums {
		h.Pixels = append(h.Pixels, pixel{i % width, i / width, math.Round(100*sum/cmp.Or(h.Maximum, 1)) / 100})
	}
	return h
}
