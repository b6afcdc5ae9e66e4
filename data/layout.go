package data

import "slices"

// An ArrayLayout says what the axes of one row of an array are.
type ArrayLayout string

// The layouts of an array. A row with one axis is a signal of one channel in either of the first two.
const (
	ChannelsFirst ArrayLayout = "channels-first" // [channels, samples]
	ChannelsLast  ArrayLayout = "channels-last"  // [samples, channels]
	Image         ArrayLayout = "image"          // [height, width] or [height, width, channels]
)

// An array is the cells that FromArray wrapped.
type array struct {
	cells arrayCells
	shape []int // of one row
}

type arrayCells interface {
	slice(first, end int) arrayCells
	// selectChannel returns the store of one channel's samples, window after window.
	selectChannel(layout ArrayLayout, channel, channelCount, length int) store
}

type typedCells[T Number] []T

func (c typedCells[T]) slice(first, end int) arrayCells { return c[first:end] }

func (c typedCells[T]) selectChannel(layout ArrayLayout, channel, channelCount, length int) store {
	if layout == ChannelsLast || channelCount == 1 {
		return &strided[T]{c[min(channel, len(c)):], channelCount}
	}
	return &blocked[T]{c[min(channel*length, len(c)):], length, channelCount * length}
}

// blocked is a column whose cells lie in contiguous blocks of an array, a stride apart.
type blocked[T Number] struct {
	values         []T
	length, stride int
}

func (b *blocked[T]) cell(row int) (float64, int) {
	return float64(b.values[row/b.length*b.stride+row%b.length]), noText
}

// ChooseLayout returns the likeliest layout of an array whose rows have several axes, and "" for
// any other table. A row is a signal if it has two axes, of which one is short and the other at least
// twice as long. Bytes must have at most four channels, since wide images are more frequent.
func (t *Table) ChooseLayout() ArrayLayout {
	if len(t.shape) < 2 {
		return ""
	}
	const minLength = 16
	maxChannelCount := 32
	if _, isBytes := t.array.cells.(typedCells[uint8]); isBytes {
		maxChannelCount = 4
	}
	shorter, longer := slices.Min(t.shape), slices.Max(t.shape)
	switch {
	case len(t.shape) > 2 || shorter > maxChannelCount || longer < max(2*shorter, minLength):
		return Image
	case t.shape[0] == shorter:
		return ChannelsFirst
	}
	return ChannelsLast
}

// measureWindow returns the dimensions of the signal in one row, or zeros if a row has too many axes.
func (a *array) measureWindow(layout ArrayLayout) (channelCount, length int) {
	shape := a.shape
	if len(shape) > 2 {
		shape = squeezeShape(shape)
	}
	switch {
	case len(shape) > 2:
		return 0, 0
	case len(shape) < 2:
		return 1, product(shape)
	case layout == ChannelsFirst:
		return shape[0], shape[1]
	}
	return shape[1], shape[0]
}

// WithLayout returns a table of windows, in which each row of the array t is one window of a signal
// with the channels x0, x1, …. It shares the array's memory, and keeps the columns beside it. With
// the layout Image, it returns t.
func (t *Table) WithLayout(layout ArrayLayout) (*Table, error) {
	switch {
	case layout != ChannelsFirst && layout != ChannelsLast && layout != Image:
		return nil, t.Errorf("FitOptions.Layout must be %s, %s or %s, got %s", ChannelsFirst, ChannelsLast, Image, quote(string(layout)))
	case t.array == nil:
		return nil, t.Errorf("FitOptions.Layout is for an IDX or .npy array; set FitOptions.Window for a table with a sample in each row")
	case layout == Image && t.shape == nil:
		return nil, t.Errorf("rows have shape %v, but an image needs two axes; reshape the array, or unset FitOptions.Layout", t.array.shape)
	case layout == Image:
		return t, nil
	}
	channelCount, length := t.array.measureWindow(layout)
	if length < 2 {
		return nil, t.Errorf("rows have shape %v, but the layout %s needs one or two axes, and at least 2 samples", t.array.shape, layout)
	}
	return t.viewAsWindows(Signal{Channels: defaultNames(channelCount), Length: length, Hop: length, Layout: layout}), nil
}

// viewAsWindows returns the rows of an array as windows of a signal whose dimensions they have.
func (t *Table) viewAsWindows(signal Signal) *Table {
	first := t.columns[0]
	sampleOrigin := t.origin.derive(func(sample int) (*origin, int) { return first.origin, first.first + sample/signal.Length })
	samples := &Table{rows: t.rows * signal.Length, origin: sampleOrigin, unnamed: len(signal.Channels)}
	for c, name := range signal.Channels {
		cells := t.array.cells.selectChannel(signal.Layout, c, len(signal.Channels), signal.Length)
		samples.columns = append(samples.columns, &Column{name: name, rows: samples.rows, cells: cells, origin: sampleOrigin})
	}
	w := &windows{samples: samples.WithMissing(t.missing...), signal: signal, spans: make([]span, t.rows)}
	for row := range w.spans {
		w.spans[row] = span{row * signal.Length, signal.Length}
	}
	return &Table{columns: t.columns[t.unnamed:], rows: t.rows, origin: t.origin, missing: t.missing, windows: w}
}
