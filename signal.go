package mmp

import "github.com/mmp/mmp/data"

// NewCutter returns the cutter that turns recordings into the windows of a model of a signal, as in
// training. Its tables go to [Model.PredictTable], [Model.Evaluate] and the like. It returns nil for
// a model without Schema.Signal.
func (m *Model) NewCutter() *data.Cutter {
	if m.Schema.Signal == nil {
		return nil
	}
	cutter := &data.Cutter{Signal: *m.Schema.Signal, Unnamed: m.Schema.Unnamed, Missing: m.Schema.Missing}
	if m.Anomaly != nil {
		cutter.Label = m.Anomaly.Column
	} else if len(m.Target.Classes) > 0 {
		cutter.Label = m.Target.Name
	}
	return cutter
}
