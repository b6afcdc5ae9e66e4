package data

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
)

// A Signal describes a schema whose row is a window of consecutive samples. The schema has a numeric
// field for each channel of each sample, sample by sample, so channel c of sample t is field
// t·len(Channels) + c. The fields of one channel differ only in their names, and none has a Flag.
type Signal struct {
	Channels []string `json:"channels"`
	Length   int      `json:"length"` // the samples in a window
	Hop      int      `json:"hop"`    // the samples from the start of one window to that of the next

	// Layout is that of the training array, or "" for a model of recordings.
	Layout ArrayLayout `json:"layout,omitzero"`

	// Clips makes each recording of up to four times Length one window. A shorter one is centred, with
	// its first and last samples repeated, and a longer one is cropped to the part with the most energy.
	Clips bool `json:"clips,omitzero"`
	// Groups names the columns whose change starts a new recording.
	Groups []string `json:"groups,omitempty"`
	// TimeColumn names the clock of the samples. A step in it that is longer than MaxStep is a gap.
	TimeColumn string  `json:"time_column,omitzero"`
	MaxStep    float64 `json:"max_step,omitzero"`
	// SampleRate is the number of samples in a unit of TimeColumn, or else in a second. It is 0 if unknown.
	SampleRate float64 `json:"sample_rate,omitzero"`
	// Encoding is that of the training files, if they declare a [SampleFormat].
	Encoding string `json:"encoding,omitzero"`
}

// maxFieldNameBytes bounds the total length of a signal's field names.
const maxFieldNameBytes = 64 << 20

// NewSignalSchema returns the schema of a window, given the field of each channel. It names the
// fields as in "acc_x[0]".
func NewSignalSchema(signal Signal, channels []Field) (*Schema, error) {
	if err := signal.validate(); err != nil {
		return nil, err
	}
	if len(channels) != len(signal.Channels) {
		return nil, fmt.Errorf("the signal has %d channels, but %d fields describe them", len(signal.Channels), len(channels))
	}
	fields := slices.Repeat(channels, signal.Length)
	for i := range fields {
		fields[i].Name = formatFieldName(signal.Channels[i%len(channels)], i/len(channels))
	}
	return &Schema{Fields: fields, Signal: &signal}, nil
}

func formatFieldName(channel string, sample int) string {
	return channel + "[" + strconv.Itoa(sample) + "]"
}

func (s *Signal) validate() error {
	nameBytes := 0
	for _, name := range s.Channels {
		nameBytes += len(name)
	}
	switch {
	case product([]int{s.Length, len(s.Channels)}) == 0:
		return fmt.Errorf("a window has %d samples of %d channels; it needs 1 to %d values in all", s.Length, len(s.Channels), MaxColumns)
	case nameBytes > maxFieldNameBytes/s.Length:
		return fmt.Errorf("the channels' names have %d bytes, and the limit for %d samples is %d", nameBytes, s.Length, maxFieldNameBytes/s.Length)
	case s.Hop < 1 || s.Hop > MaxHop:
		return fmt.Errorf("Signal.Hop must be 1 to %d, got %d", MaxHop, s.Hop)
	case !(min(s.SampleRate, s.MaxStep) >= 0) || math.IsInf(s.SampleRate+s.MaxStep, 0):
		return fmt.Errorf("Signal.SampleRate and Signal.MaxStep must be finite and >= 0, got %v and %v", s.SampleRate, s.MaxStep)
	case s.TimeColumn != "" && s.SampleRate > 0 && s.MaxStep == 0:
		return errors.New("a Signal with a TimeColumn and a SampleRate needs a MaxStep")
	case s.Layout != "" && s.Layout != ChannelsFirst && s.Layout != ChannelsLast:
		return fmt.Errorf("Signal.Layout must be empty, %s or %s, got %s", ChannelsFirst, ChannelsLast, quote(string(s.Layout)))
	}
	if err := distinct(s.Channels); err != nil {
		return fmt.Errorf("channel %w", err)
	}
	return nil
}

// MaxHop is the limit of [Signal.Hop].
const MaxHop = 1 << 30

// Channels returns the field of each channel of a signal, under the channel's name. For any other
// schema it returns nil.
func (s *Schema) Channels() []Field {
	if s.Signal == nil {
		return nil
	}
	channels := slices.Clone(s.Fields[:len(s.Signal.Channels)])
	for c := range channels {
		channels[c].Name = s.Signal.Channels[c]
	}
	return channels
}

// CountCallInputs returns the number of values that exported code takes in one call: those of a row
// or, for a signal, of one sample.
func (s *Schema) CountCallInputs() int {
	if s.Signal != nil {
		return len(s.Signal.Channels)
	}
	return len(s.Fields)
}

// validateSignal checks that the fields are those that Signal describes.
func (s *Schema) validateSignal() error {
	if err := s.Signal.validate(); err != nil {
		return err
	}
	channelCount := len(s.Signal.Channels)
	switch {
	case len(s.Shape) > 0:
		return errors.New("the schema has both a Signal and a Shape")
	case len(s.Fields) != s.Signal.Length*channelCount:
		return fmt.Errorf("the schema has %d columns for %d samples of %d channels", len(s.Fields), s.Signal.Length, channelCount)
	}
	var field Field
	for c, channel := range s.Channels() {
		if channel.Kind != Numeric || channel.Flag {
			return fmt.Errorf("channel %s must be numeric, and have no Flag", quote(channel.Name))
		}
		for i := c + channelCount; i < len(s.Fields); i += channelCount {
			field = s.Fields[i]
			if field.Name = channel.Name; !reflect.DeepEqual(&field, &channel) {
				return fmt.Errorf("column %s differs from the first sample of channel %s", quote(s.Fields[i].Name), quote(channel.Name))
			}
		}
	}
	return nil
}

// storedSchema is a Schema as JSON has it: a signal has one field for each channel.
type storedSchema Schema

// MarshalJSONTo implements [json.MarshalerTo]. It writes the field of each channel of a signal once.
func (s *Schema) MarshalJSONTo(encoder *jsontext.Encoder) error {
	stored := storedSchema(*s)
	if s.Signal != nil {
		if err := s.validateSignal(); err != nil {
			return err
		}
		stored.Fields = s.Channels()
	}
	return json.MarshalEncode(encoder, &stored)
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (s *Schema) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if err := json.UnmarshalDecode(decoder, (*storedSchema)(s)); err != nil || s.Signal == nil {
		return err
	}
	expanded, err := NewSignalSchema(*s.Signal, s.Fields)
	if err == nil {
		s.Fields = expanded.Fields
	}
	return err
}
