package data

import (
	"fmt"
	"iter"
	"slices"
)

// inferSignal gives each channel of a table of windows one coding.
func inferSignal(t *Table, options *InferOptions, used iter.Seq[int]) (schema *Schema, warnings []string, err error) {
	w := t.windows
	channels := make([]Field, len(w.signal.Channels))
	for c, name := range w.signal.Channels {
		column, err := w.samples.Column(name)
		if err != nil {
			return nil, nil, err
		}
		samples, err := column.numbers(fmt.Sprintf("add %s to FitOptions.Ignore if it is not a channel", quote(name)))
		if err != nil {
			return nil, nil, err
		}
		missingCount := 0
		for range w.readSamples(&samples, used, func() { missingCount++ }) {
		}
		f := fitChannel(w.readSamples(&samples, used, func() {}), !options.KeepOutliers)
		f.Source, f.HasMissingSamples = column.getSourceType(), missingCount > 0
		if f.Radius > 0 {
			warnings = append(warnings, w.describeGlitches(&f, column, &samples, used))
		}
		if channels[c] = f; missingCount > 0 {
			warnings = append(warnings, fmt.Sprintf("channel %s has %d missing samples, which are replaced by its median, %s", quote(name), missingCount, formatNumber(f.Typical)))
		}
	}
	if !slices.ContainsFunc(channels, func(f Field) bool { return f.Min < f.Max }) {
		return nil, nil, t.Errorf("nothing to learn from: every channel is constant")
	}
	if schema, err = NewSignalSchema(w.signal, channels); err != nil {
		return nil, nil, t.Errorf("%w", err)
	}
	schema.Missing, schema.Unnamed = t.missing, w.samples.FindPositions(options.Target)
	return schema, warnings, nil
}

// extendSignal is Extend for the schema of a signal.
func (s *Schema) extendSignal(rows *Rows, clamp bool) *Schema {
	extended, channelCount := *s, len(s.Signal.Channels)
	extended.Fields = slices.Clone(s.Fields)
	for c, channel := range s.Channels() {
		channel.extend(fitChannel(rows.readNumbers(c, len(s.Fields), channelCount), clamp))
		for i := c; i < len(s.Fields); i += channelCount {
			channel.Name = s.Fields[i].Name
			extended.Fields[i] = channel
		}
	}
	return &extended
}
