package report

import (
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/verify"
)

func TestBinarySearchAgreesWithCertifyAtEachDistance(t *testing.T) {
	distances := []float64{1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1}
	for _, family := range testmodel.SignalFamilies[:3] {
		fixture := family.New(1)
		m := &mmp.Model{Schema: fixture.Schema, Network: fixture.Network}
		table := data.FromRows(m.Schema.Names(), fixture.Rows(4))
		rows, err := m.Schema.Bind(table)
		if err != nil {
			t.Fatal(err)
		}
		p := &page{Model: m, RowCount: rows.Len(), rows: rows}
		byDistance := make([]map[int]mmp.Certificate, len(distances))
		for i := range byDistance {
			byDistance[i] = map[int]mmp.Certificate{}
		}
		if err := p.certifyRows(byDistance, p.sampleRows(p.RowCount), distances); err != nil {
			t.Fatal(err)
		}
		for i, eps := range distances {
			certificates, err := m.Certify(table, verify.Eps{Share: eps})
			if err != nil {
				t.Fatal(err)
			}
			for row, expected := range certificates {
				if actual := byDistance[i][row]; actual.Certified != expected.Certified || m.IsRegression() && actual.High != expected.High {
					t.Errorf("%s: row %d at %v has %+v, expected %+v", family.Name, row, eps, actual, expected)
				}
			}
		}
	}
}
