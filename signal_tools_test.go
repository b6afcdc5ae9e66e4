package mmp_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

// newSignalRegression returns a model of the fixture with a target column for each output.
func newSignalRegression(fixture *testmodel.Model) *mmp.Model {
	m := &mmp.Model{Schema: fixture.Schema, Network: fixture.Network}
	m.Target.SetColumns([]data.TargetColumn{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d"}, {Name: "e"}}[:m.Outputs()]...)
	return m
}

func TestCertificateOfAChannelCoversAllItsSamples(t *testing.T) {
	const amount = 2
	for _, family := range testmodel.SignalFamilies {
		fixture := family.New(1)
		bothArithmetics(t, newSignalRegression(fixture), func(t *testing.T, m *mmp.Model) {
			row, channelCount := fixture.Rows(1)[0], len(m.Schema.Signal.Channels)
			table := data.FromRows(m.Schema.Names(), [][]float64{row})
			certificate := must(m.Certify(table, verify.Eps{Amounts: map[string]float64{"channel0": amount}}))[0]
			for period := range 5 {
				moved := slices.Clone(row)
				for i := 0; i < len(row); i += channelCount {
					moved[i] += amount * float64(1-i/channelCount>>period&1*2)
				}
				if y := must(m.Predict(moved)).Values()[0]; !(certificate.Low <= y && y <= certificate.High) {
					t.Errorf("%s: %v is outside [%v, %v]", family.Name, y, certificate.Low, certificate.High)
				}
			}
		})
	}
}

func TestSignalOfDefaultSizeIsExplainedAndCertified(t *testing.T) {
	fixture := testmodel.NewLargeSignal(1)
	m, rows := newSignalRegression(fixture), fixture.Rows(1)
	e := must(m.Explain(rows[0]))
	summary := mmp.SummarizeWindow(m.Schema.Signal, e.Contributions, 7)
	for _, parts := range [][]float64{e.Contributions, summary.SumChannels(), summary.SumRanges()} {
		if sum := floats.Sum(parts); !(math.Abs(sum-(e.Score-e.Base)) < 1e-4*math.Abs(e.Score-e.Base)) {
			t.Errorf("%d contributions add up to %v, expected %v", len(parts), sum, e.Score-e.Base)
		}
	}
	c := must(m.Certify(data.FromRows(m.Schema.Names(), rows), verify.Eps{Share: 1e-6}))[0]
	if !(c.Low < e.Score && e.Score < c.High) || math.IsInf(c.High-c.Low, 0) {
		t.Errorf("the bounds of %v are [%v, %v]", e.Score, c.Low, c.High)
	}
	_, _, err := m.Simplify(mmp.SimplifyOptions{})
	assertError(t, err, "a signal model cannot be simplified")
}

func TestSummarizeWindow(t *testing.T) {
	signal := &data.Signal{Channels: []string{"a", "b"}, Length: 3}
	s := mmp.SummarizeWindow(signal, []float64{1, 10, 2, 20, 4, 40}, 2)
	if !slices.Equal(s.Ranges, []nn.Range{{End: 1}, {Start: 1, End: 3}}) || !slices.Equal(slices.Concat(s.Sums...), []float64{1, 6, 10, 60}) {
		t.Errorf("got %+v", s)
	}
}

func TestNetworkOfASignalGivesASignalModel(t *testing.T) {
	fixture := testmodel.NewLargeSignal(1)
	m := must(mmp.FromNetwork(fixture.Network, nn.FromRows(fixture.Inputs(), fixture.EncodedRows(1)[0])))
	if signal := must(mmp.Read(bytes.NewReader(fileOf(m)))).Schema.Signal; signal == nil || signal.Length != 256 || len(signal.Channels) != 3 {
		t.Errorf("the signal is %+v, expected 256 samples of 3 channels", signal)
	}
}
