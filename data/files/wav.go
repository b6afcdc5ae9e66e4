package files

import (
	"encoding/binary"
	"fmt"
	"io"
	"strconv"

	"github.com/tphakala/go-wav"
	"github.com/tphakala/go-wav/pcm"

	"github.com/mmp/mmp/data"
)

// audioColumn names the channel of a mono WAV file. Several channels are audio1, audio2, ….
const audioColumn = "audio"

// isWAV reports whether a file starts as RIFF or one of its 64-bit forms does.
func isWAV(s *source, head []byte) bool {
	if magic := string(head[:min(len(head), 4)]); magic != "RIFF" && magic != "RF64" && magic != "BW64" {
		return false
	}
	head, _ = s.Peek(12)
	return wav.Sniff(head)
}

// readWAV reads a WAV file, with a column for each channel. Integer samples keep their values, less
// the midpoint of 128 that 8-bit ones have.
func (fr *fileReader) readWAV(s *source) error {
	decoder, err := pcm.NewDecoder(s)
	if err != nil {
		return fmt.Errorf("the WAV file cannot be read: %w; convert it to PCM", err)
	}
	info := decoder.Info()
	format, frameBytes := data.SampleFormat{Rate: float64(info.SampleRate), Encoding: fmt.Sprintf("%d-bit PCM", info.BitDepth)}, info.BytesPerFrame()
	if info.Format == wav.SampleFormatFloat {
		format.Encoding = "floating-point PCM" // the scale is the same at 32 and 64 bits
	}
	rowCount := 0
	emit := func(frames []byte) error {
		t := decodeFrames(frames[:len(frames)-len(frames)%frameBytes], info)
		if t.Rows() == 0 {
			return nil
		}
		columns := t.Columns()
		for i, c := range columns {
			if columns[i] = c.Renamed(audioColumn); len(columns) > 1 {
				columns[i] = c.Renamed(audioColumn + strconv.Itoa(i+1))
			}
		}
		rowCount += t.Rows()
		return fr.emit(data.NewTable(columns...).From(fr.name, rowCount-t.Rows()+1).WithSampleFormat(format))
	}
	if fr.streams {
		err = readFrames(decoder, frameBytes, emit)
	} else if frames, readErr := io.ReadAll(decoder); readErr == nil {
		err = emit(frames)
	} else {
		err = readErr
	}
	switch {
	case err != nil:
		return err
	case rowCount == 0:
		return &EmptyError{"the WAV file has no samples"}
	case uint64(rowCount) < info.TotalFrames && s.size >= 0: // a pipe's header cannot know the length
		fr.warnf("the WAV file is truncated: its header claims %d samples, but it has %d", info.TotalFrames, rowCount)
	}
	return nil
}

// readFrames calls emit with the whole frames of each read, so that it does not wait for a pipe.
func readFrames(r io.Reader, frameBytes int, emit func(frames []byte) error) error {
	buffer, count := make([]byte, max(batchCells, frameBytes)), 0
	for {
		n, readErr := r.Read(buffer[count:])
		count += n
		end := count - count%frameBytes
		if err := emit(buffer[:end]); err != nil {
			return err
		}
		if count = copy(buffer, buffer[end:count]); readErr == io.EOF {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
}

func decodeFrames(frames []byte, info wav.StreamInfo) *data.Table {
	switch {
	case info.Format == wav.SampleFormatFloat && info.BitDepth == 64:
		return decodeSamples[float64](frames, info.Channels)
	case info.Format == wav.SampleFormatFloat:
		return decodeSamples[float32](frames, info.Channels)
	case info.BitDepth == 8:
		samples := make([]int8, len(frames))
		for i, b := range frames {
			samples[i] = int8(b - 128)
		}
		return data.FromArray(samples, info.Channels)
	case info.BitDepth == 16:
		return decodeSamples[int16](frames, info.Channels)
	case info.BitDepth == 24:
		samples := make([]int32, len(frames)/3)
		for i := range samples {
			samples[i] = int32(int8(frames[3*i+2]))<<16 | int32(binary.LittleEndian.Uint16(frames[3*i:]))
		}
		return data.FromArray(samples, info.Channels)
	}
	return decodeSamples[int32](frames, info.Channels)
}

func decodeSamples[T data.Number](frames []byte, channelCount int) *data.Table {
	samples := make([]T, len(frames)/binary.Size(T(0)))
	binary.Decode(frames, binary.LittleEndian, samples) // cannot fail at this length
	return data.FromArray(samples, channelCount)
}
