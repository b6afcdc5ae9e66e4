package files_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

const pcmTag, floatTag = 1, 3

// encodeWAV returns a WAV file of 8,000 Hz, with a chunk of odd length before its samples.
func encodeWAV(tag, bits, channels int, isExtensible bool, samples []byte) []byte {
	order, frameBytes := binary.LittleEndian, channels*bits/8
	header := []uint16{uint16(tag), uint16(channels), 8000, 0, uint16(8000 * frameBytes), uint16(8000 * frameBytes >> 16), uint16(frameBytes), uint16(bits)}
	if isExtensible {
		header = append(header, 22, uint16(bits), 0, 0, uint16(tag), 0, 0, 0x10, 0x80, 0xaa00, 0x3800, 0x719b)
		header[0] = 0xfffe
	}
	chunk := func(id string, body []byte) []byte {
		return slices.Concat(order.AppendUint32([]byte(id), uint32(len(body))), body, make([]byte, len(body)%2))
	}
	format, _ := binary.Append(nil, order, header)
	return chunk("RIFF", slices.Concat([]byte("WAVE"), chunk("fmt ", format), chunk("LIST", []byte("odd")), chunk("data", samples)))
}

func saveFile(t testing.TB, path string, content []byte) string {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func appendSamples(samples []float64, table *data.Table) []float64 {
	for row := range table.Rows() {
		for _, c := range table.Columns() {
			samples = append(samples, c.NewNumberReader()(row))
		}
	}
	return samples
}

func TestWAVSamplesKeepTheirValues(t *testing.T) {
	encode := func(values any) []byte {
		encoded, _ := binary.Append(nil, binary.LittleEndian, values)
		return encoded
	}
	for _, test := range []struct {
		tag, bits int
		samples   []byte
		expected  []float64
	}{
		{pcmTag, 8, []byte{0, 255, 128, 127}, []float64{-128, 127, 0, -1}},
		{pcmTag, 16, encode([]int16{math.MinInt16, math.MaxInt16, 0, -1}), []float64{-32768, 32767, 0, -1}},
		{pcmTag, 24, []byte{0, 0, 0x80, 0xff, 0xff, 0x7f, 3, 2, 1, 0xff, 0xff, 0xff}, []float64{-1 << 23, 1<<23 - 1, 0x010203, -1}},
		{pcmTag, 32, encode([]int32{math.MinInt32, math.MaxInt32, 0, -1}), []float64{math.MinInt32, math.MaxInt32, 0, -1}},
		{floatTag, 32, encode([]float32{-1, 1.5, 0, 0.25}), []float64{-1, 1.5, 0, 0.25}},
		{floatTag, 64, encode([]float64{-1, 1.5, 0, 0.1}), []float64{-1, 1.5, 0, 0.1}},
	} {
		for _, isExtensible := range []bool{false, true} {
			path := saveFile(t, filepath.Join(t.TempDir(), "a.wav"), encodeWAV(test.tag, test.bits, 2, isExtensible, test.samples))
			table, err := files.Read(path, files.Options{})
			if err != nil {
				t.Fatal(err)
			}
			actual := appendSamples(nil, table)
			if !slices.Equal(actual, test.expected) || table.SampleFormat().Rate != 8000 || !slices.Equal(table.Names(), []string{"audio1", "audio2"}) {
				t.Errorf("%d bits, extensible %v: %v in %q as %v, expected %v", test.bits, isExtensible, actual, table.Names(), table.SampleFormat(), test.expected)
			}
		}
	}
}

// FuzzWAV compares Stream with Read.
func FuzzWAV(f *testing.F) {
	f.Add(encodeWAV(pcmTag, 24, 1, true, slices.Repeat([]byte{1, 2, 3, 4, 5, 6, 7}, 12000))) // a frame spans two reads
	f.Add(encodeWAV(pcmTag, 8, 3, false, []byte("a partial frame.")))
	f.Add(encodeWAV(floatTag, 32, 1, false, make([]byte, 8))[:60])
	path := filepath.Join(f.TempDir(), "a.wav")
	f.Fuzz(func(t *testing.T, content []byte) {
		table, err := files.Read(saveFile(t, path, content), files.Options{})
		if err != nil || table.SampleFormat().Rate == 0 {
			return
		}
		var streamed []float64
		for batch, err := range files.Stream(path, files.Options{}) {
			if err != nil {
				t.Fatal(err)
			}
			streamed = appendSamples(streamed, batch)
		}
		if !slices.EqualFunc(streamed, appendSamples(nil, table), func(a, b float64) bool { return a == b || math.IsNaN(a+b) }) {
			t.Errorf("Stream gives %d samples that differ from those of Read", len(streamed))
		}
	})
}

func TestCollectionNamesClasses(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"d/run/1.csv", "d/run/2.CSV", "d/walk/1.csv", "d/idle.csv.gz", "d/README.md", "d/.hidden/1.csv", "d/run/._1.csv"} {
		saveFile(t, path, []byte("x\n1\n"))
	}
	for _, test := range []struct{ paths, known, expected string }{
		{"d", "", "idle run run walk"},
		{"d/run d/walk d/run/1.csv", "", "run run walk"},
		{"d/run/1.csv d/walk/1.csv", "", "run walk"},
		{"d/run", "", "1 2"},
		{"d/run", "1 run", "run run"},
		{"d/idle.csv.gz", "idle run", "idle"},
	} {
		c, err := files.Collect(strings.Fields(test.paths), nil)
		if err != nil {
			t.Fatal(err)
		}
		c.MatchClasses(strings.Fields(test.known))
		var classes []string
		for _, file := range c.Files {
			classes = append(classes, file.Class)
		}
		if actual := strings.Join(classes, " "); actual != test.expected {
			t.Errorf("%s with the classes %q: got %q, expected %q", test.paths, test.known, actual, test.expected)
		}
	}
}

func TestCollectionJoinsOnlyMatchingFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	const first = "x,y\n1.5,2\n"
	mono := func(bits int) string { return string(encodeWAV(pcmTag, bits, 1, false, make([]byte, 6))) }
	for _, test := range []struct{ first, second, expected string }{
		{first, "Y;X\n4,25;3\n", "[1.5 2 3 4.25]"},
		{"x;y\n1,5;2\n", "x;y\n1.234;4\n", "[1.5 2 1234 4]"},
		{first, "x,z\n3,4\n", `b: its columns differ from those of a: no column "y"`},
		{first, "x,y,z\n3,4,5\n", `b: its columns differ from those of a, which has no column "z"`},
		{mono(16), mono(24), "b: it has 24-bit PCM at 8000 Hz, but a has 16-bit PCM at 8000 Hz"},
		{mono(16), strings.Replace(mono(16), "\x40\x1f", "\x80\x3e", 1), "b: it has 16-bit PCM at 16000 Hz, but a has 16-bit PCM at 8000 Hz"},
	} {
		c, _ := files.Collect([]string{saveFile(t, "a", []byte(test.first)), saveFile(t, "b", []byte(test.second))}, nil)
		table, err := c.Read(files.Options{})
		actual := fmt.Sprint(err)
		if err == nil {
			actual = fmt.Sprint(appendSamples(nil, table))
		}
		if !strings.HasPrefix(actual, test.expected) {
			t.Errorf("got %s, expected %s", actual, test.expected)
		}
	}
}
