package report

import (
	"math"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testmodel"
)

func assertImportances(t *testing.T, p *page, expected map[string]float64) {
	t.Helper()
	for _, b := range p.Outputs[0].Features.Importance {
		assertClose(t, "the importance of "+b.Name, b.Value, expected[b.Name])
	}
}

func TestImportanceExcludesTheOffsetOfTheReference(t *testing.T) {
	table := data.NewTable(
		data.Numbers("debt", []float64{-1, 1, -1, 1}), data.Numbers("income", []float64{3, 3, 3, 3}), data.Strings("home", []string{"owns", "owns", "owns", "rents"}))
	// The term of home is 0, 0, 0 and 2, with the mean 0.5.
	assertImportances(t, buildPage(t, newLinearModel(data.Target{Name: "y"}, 1, 1, 64, 0, 2), table, Options{}), map[string]float64{"debt": 1, "home": 0.75})

	// Debt determines the class, and is constant within each. The other terms are constant for each score.
	m := newLinearModel(data.Target{Name: "y", Classes: []string{"a", "b", "c"}}, 8, 1, 64, 0, 0, -8, -1, -64, 0, 0, 0, -16, 0, 0, 0)
	assertImportances(t, buildPage(t, m, table, Options{}), map[string]float64{"debt": 8})
}

func TestChannelImportanceSumsEachWindowFirst(t *testing.T) {
	for _, family := range testmodel.SignalFamilies {
		fixture := family.New(1)
		m, rows := &mmp.Model{Schema: fixture.Schema, Network: fixture.Network}, fixture.Rows(3)
		channels, expected := m.Schema.Signal.Channels, map[string]float64{}
		for _, row := range rows {
			e, err := m.Explain(row)
			if err != nil {
				t.Fatal(err)
			}
			for channel, sum := range mmp.SummarizeWindow(m.Schema.Signal, e.Contributions, 1).SumChannels() {
				expected[channels[channel]] += math.Abs(sum) / float64(len(rows))
			}
		}
		assertImportances(t, buildPage(t, m, data.FromRows(m.Schema.Names(), rows), Options{}), expected)
	}
}

func TestLargeWeightsDoNotOverflow(t *testing.T) {
	const scale = 1 << 100
	values := []float64{-1, 1, -1, 1}
	table := newScoredRows(values, data.Numbers("y", []float64{-scale, scale, scale, scale})).With(data.Numbers("weight", []float64{1e300, 1e300, 1e300, 1e300}))
	p := buildPage(t, newLinearModel(data.Target{Name: "y"}, scale, 0, 0, 0, 0), table, Options{Weight: "weight"})
	renderPage(t, p, "width:100%")
	assertImportances(t, p, map[string]float64{"debt": scale})
	assertClose(t, "the partial dependence", p.Outputs[0].Features.Dependence[0].Series[0].points[1].y, scale)
}
