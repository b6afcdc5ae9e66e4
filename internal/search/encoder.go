package search

import (
	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/train"
)

// An encoder is the frozen head of a network. Unless it screens the inputs, the
// trainers of every fold share it.
type encoder struct {
	*preprocess.Encoder
	screened Rows // if set, the outputs of Front[0], which then need not be computed
}

type encoderKey struct {
	preprocess.Settings
	screen int
}

// getSharedEncoder returns the encoder that r asks for, for all rows.
func (d *dataset) getSharedEncoder(r *train.Recipe) *encoder { return d.getEncoder(r, nil) }

// getEncoder returns the encoder that r asks for, fitting it at the first call.
// Screening sees the targets of trainingRows only; nil stands for all rows.
func (d *dataset) getEncoder(r *train.Recipe, trainingRows []int32) *encoder {
	if d.pretrained != nil {
		return d.pretrained.encoder
	}
	key := encoderKey{Segments: r.Segments, Bypass: r.Bypass, Whiten: r.Whiten, Pool: r.Pool, Clamp: r.Clamp, SumsPool: r.Linear == train.Signs && r.Pool > 1}
	if !d.isScreened(r) {
		return loadOrCompute(&d.encoders, key, func() *encoder { return d.fitEncoder(key, d.encoded, preprocess.ListInputs(d.Schema)) })
	}
	key.screen = r.Screen
	s := d.getScreening(trainingRows)
	return loadOrCompute(&s.encoders, key, func() *encoder { return d.fitScreenedEncoder(s, key) })
}

// sampledCells bounds the memory and time that fitting an encoder takes.
const sampledCells = 1 << 21

// fitEncoder fits an encoder to a sample of the rows of source, whose columns are inputs.
func (d *dataset) fitEncoder(key encoderKey, source Rows, inputs []preprocess.Input) *encoder {
	rows := sampleRows(d.rows, max(sampledCells/len(inputs), 256))
	for j := range inputs {
		inputs[j].Values = make([]float32, len(rows))
	}
	encoded := make([]float32, len(inputs))
	for r, row := range rows {
		source.Encode(encoded, int(row))
		for j, v := range encoded {
			inputs[j].Values[r] = v
		}
	}
	return &encoder{Encoder: preprocess.Fit(d.Schema, inputs, key.Settings)}
}

func (d *dataset) isImage() bool {
	_, isImage := preprocess.GetImageShape(d.Schema)
	return isImage
}
