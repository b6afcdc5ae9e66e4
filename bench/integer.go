package main

import "fmt"

// timeIntegers times the integer programs of each default model's network, at every activation
// width, from raw values to answers.
func (s *trial) timeIntegers() {
	for _, t := range tasks {
		for _, bits := range []int{32, 16, 8} {
			one, all := fmt.Sprintf("one row, %s, %d-bit", t.name, bits), fmt.Sprintf("all test rows, %s, %d-bit", t.name, bits)
			timesOneRow := bits == 32 && s.threads == 1 && s.isSelected(one) // a row takes about as long at every width
			if !timesOneRow && !s.isSelected(all) {
				continue
			}
			m, test := s.model(t), s.table(t, "test")
			m = m.WithNetwork(m.Network)
			m.ActivationBits = bits
			integer, err := m.Integer()
			must(err)
			if timesOneRow {
				raw, next := listRawRows(m, test), 0
				s.compare(one, 0, func() { _, err = integer.Predict(raw[next%len(raw)]); next++ }, s.newReLUBaseline(m, 1))
				must(err)
			}
			s.compare(all, 0, func() { _, err = integer.PredictTable(test) }, s.newReLUBaseline(m, test.Rows()))
			must(err)
		}
	}
}
