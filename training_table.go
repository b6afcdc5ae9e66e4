package mmp

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/data"
)

// IsTrainingTable reports whether t has the rows that the model was trained on, with the same
// targets, in any order. It is false for a subset or a superset, and for a model of format 1.
func (m *Model) IsTrainingTable(t *data.Table) bool {
	return m.Training != nil && m.Training.DataChecksum != "" && m.Training.DataChecksum == m.computeDataChecksum(t)
}

// computeDataChecksum returns the sum of the hashes of the rows that have a target, or "" if the
// model cannot read t. A hash covers the targets and some evenly spaced fields.
func (m *Model) computeDataChecksum(t *data.Table) string {
	const maxFieldCount = 32
	rows, err := m.Schema.Bind(t)
	if err != nil {
		return ""
	}
	var targets []float64
	if m.Anomaly == nil { // its labels are optional
		if targets, err = m.Target.Values(t); err != nil {
			return ""
		}
	}
	fieldCount, targetCount := min(rows.FieldCount(), maxFieldCount), len(targets)/max(rows.Len(), 1)
	var checksum uint64
	var values []float64
	var encoded []byte
	for row := range rows.Len() {
		values, encoded = append(values[:0], targets[row*targetCount:][:targetCount]...), encoded[:0]
		if targetCount > 0 && !slices.ContainsFunc(values, isFinite) {
			continue
		}
		for i := range fieldCount {
			values = append(values, rows.Value(row, i*rows.FieldCount()/fieldCount))
		}
		for _, x := range values {
			if math.IsNaN(x) {
				x = math.NaN() // one bit pattern
			}
			encoded = binary.LittleEndian.AppendUint64(encoded, math.Float64bits(x))
		}
		hash := sha256.Sum256(encoded)
		checksum += binary.LittleEndian.Uint64(hash[:])
	}
	return fmt.Sprintf("%016x", checksum)
}
