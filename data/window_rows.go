package data

import (
	"cmp"
	"iter"
	"math"
	"sync"
)

// windowRows is a table of windows seen through the schema of a signal.
type windowRows struct {
	*windows
	channels []Field
	columns  []*Column // of the samples, by channel
	views    []view
	buffers  sync.Pool // of *[]float64, each one channel of a window
}

// findWindows returns t as a table of windows of the signal, or nil if t has a column for each field.
func (s *Schema) findWindows(t *Table) (*Table, error) {
	signal := *s.Signal
	switch {
	case t.windows != nil && t.windows.signal.Length != signal.Length:
		return nil, t.Errorf("the windows have %d samples, but those of the model have %d", t.windows.signal.Length, signal.Length)
	case t.windows != nil:
		return t, nil
	case t.array != nil && (len(t.array.shape) > 1 || signal.Layout != "" || len(signal.Channels) == 1):
		// Where both layouts fit, the training array decides.
		for _, signal.Layout = range []ArrayLayout{cmp.Or(signal.Layout, ChannelsLast), ChannelsLast, ChannelsFirst} {
			if channelCount, length := t.array.measureWindow(signal.Layout); channelCount == len(signal.Channels) && length == signal.Length {
				return t.viewAsWindows(signal), nil
			}
		}
		return nil, t.Errorf("rows have shape %v, but the model takes %d samples of %d channels", t.array.shape, signal.Length, len(signal.Channels))
	}
	if _, err := t.Column(s.Fields[0].Name); err != nil && t.unnamed != len(s.Fields) {
		return nil, t.Errorf("the model takes windows of %d samples; cut a recording with the result of Model.NewCutter", signal.Length)
	}
	return nil, nil
}

// findChannels returns each channel's column in a table of samples.
func (s *Schema) findChannels(samples *Table) ([]*Column, error) {
	return (&Schema{Fields: s.Channels(), Unnamed: s.Unnamed}).find(samples)
}

// bindWindows is Bind for a table of windows.
func (s *Schema) bindWindows(t *Table) (*Rows, error) {
	columns, err := s.findChannels(t.windows.samples)
	if err != nil {
		return nil, err
	}
	w := &windowRows{windows: t.windows, channels: s.Channels(), columns: columns, views: make([]view, len(columns))}
	w.buffers.New = func() any { return new(make([]float64, w.signal.Length)) }
	for c, column := range columns {
		if w.views[c], err = column.convertFor(w.channels[c].Source).numbers("correct it: the column is a channel of the signal"); err != nil {
			return nil, err
		}
	}
	return &Rows{fields: s.Fields, rows: t.rows, width: len(s.Fields), windows: w}, nil
}

// readChannels yields the samples of each channel of a window, in memory that the next one reuses.
func (w *windowRows) readChannels(row int) iter.Seq2[int, []float64] {
	return func(yield func(int, []float64) bool) {
		buffer := w.buffers.Get().(*[]float64)
		defer w.buffers.Put(buffer)
		samples, span := *buffer, w.spans[row]
		begin := span.countPadding(len(samples))
		end := begin + span.count
		for c := range w.views {
			w.views[c].read(samples[begin:end], span.first)
			for i := range begin {
				samples[i] = samples[begin]
			}
			for i := end; i < len(samples); i++ {
				samples[i] = samples[end-1]
			}
			if !yield(c, samples) {
				return
			}
		}
	}
}

// getSampleRow returns the row of the samples that a window has at a position.
func (w *windows) getSampleRow(row, position int) int {
	span := w.spans[row]
	return span.first + min(max(position-span.countPadding(w.signal.Length), 0), span.count-1)
}

func (w *windowRows) getValue(row, field int) float64 {
	return w.views[field%len(w.views)].at(w.getSampleRow(row, field/len(w.views)))
}

func (w *windowRows) readRaw(dst []float64, row int) {
	for c, samples := range w.readChannels(row) {
		for i, x := range samples {
			dst[i*len(w.views)+c] = x
		}
	}
}

func (w *windowRows) encode(dst []float32, row int) {
	stride := len(w.views)
	for c, samples := range w.readChannels(row) {
		f := &w.channels[c]
		offset, scale, isClamped := f.Offset, f.getScale(), f.Radius != 0
		for i, x := range samples {
			if y := (x - offset) * scale; math.Abs(y) <= Saturation && !isClamped {
				dst[i*stride+c] = float32(y)
			} else {
				f.encode(dst[i*stride+c:], x)
			}
		}
	}
}

// readSamples yields the numbers of a channel that lie in the given windows, each once.
func (w *windows) readSamples(channel *view, rows iter.Seq[int], onMissing func()) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		buffer, end := make([]float64, w.signal.Length), 0
		for row := range rows {
			span := w.spans[row]
			first := max(span.first, end)
			end = span.first + span.count
			channel.read(buffer[:end-first], first)
			for _, x := range buffer[:end-first] {
				if math.IsNaN(x) {
					onMissing()
				} else if !yield(x) {
					return
				}
			}
		}
	}
}
