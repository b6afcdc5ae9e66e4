// Package files reads tables from files as people save them, and writes CSV.
//
// The format is told from a file's first bytes, not from its name: delimited text, Parquet, NumPy's
// .npy, IDX or WAV, any of them gzipped. In text, the separator, the header's line and the decimal mark
// are found from the first rows. Where a file can be read in two ways, the error says which of the
// [Options] settles it.
//
// [Read] returns a whole table, packed for training. [Stream] yields a few rows at a time, with
// each cell's text as it was written, and follows a pipe line by line. [Collect] lists several
// files or a directory, such as a file for each recording.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"

	"github.com/mmp/mmp/data"
)

// Limits on a file, beside those of package data.
const (
	MaxCellBytes  = 1 << 20
	MaxRowBytes   = 16 << 20
	MaxArrayBytes = 1 << 34
	// MaxExpansion is how many times larger than itself a gzip file may be when read whole. Real
	// tables stay below 100.
	MaxExpansion = 500
)

// LabelColumn is the usual name of the column that holds an array's labels.
const LabelColumn = "label"

// Options settles what a file does not say. The zero value suits most files.
type Options struct {
	// Labels is a file with a label for each row of an array. They become its last column. It may
	// instead be a table with named columns, such as targets, weights and groups, which are all added.
	Labels string
	// LabelName names a single column of labels; "" stands for LabelColumn.
	LabelName string

	// NoHeader says that text starts with values. Its columns are then x0, x1, ….
	NoHeader bool
	// Columns names the columns of a matrix, or of text that has no header; it implies NoHeader.
	Columns []string
	// Skip is the number of lines to skip at the start of text.
	Skip int
	// Encoding is the name of a text encoding, such as windows-1252. A byte-order mark overrides
	// it, and "" stands for UTF-8.
	Encoding string
	// Separator stands between the cells of text; 0 finds a comma, semicolon, tab, bar or space.
	Separator rune
	// Decimal is the decimal mark of text, '.' or ','; 0 finds it.
	Decimal rune
	// Missing lists more cells, such as -999, that stand for no value; see [data.Table.WithMissing].
	Missing []string
	// DateOrder is the order of dates such as 05/03/24; see [data.Table.WithDateOrder].
	DateOrder data.DateOrder
	// KeepEmptyRows reads a line of text such as ",,," as a row of missing values if it has a cell for
	// each column and another row follows it. Predictions then stay aligned with their input.
	KeepEmptyRows bool

	// SkipBadLines leaves out the bad lines of text, and reports them to Note. A line is bad if it has
	// the wrong number of cells, an unclosed quote or invalid UTF-8, or if a cell of a numeric column
	// is neither a finite number nor missing. If it is false, one error lists such lines.
	SkipBadLines bool
	// NumericColumns names the numeric columns for SkipBadLines. If it is nil or the columns have no
	// names, they are those that are mostly numeric in the first rows.
	NumericColumns []string
	// TextColumns names columns that are never numeric for SkipBadLines.
	TextColumns []string
	// OnSkippedLine, if set, is called for each skipped line. [Stream] yields all earlier rows first.
	OnSkippedLine func(line int)

	// Note, if set, is told of each guess that a person might want to check.
	Note func(string)
}

// Read returns the table in a file, or in standard input if path is "-".
func Read(path string, options Options) (*data.Table, error) {
	return readTable(path, &fileReader{Options: options})
}

func readTable(path string, fr *fileReader) (*data.Table, error) {
	var table *data.Table
	fr.yield = func(t *data.Table) bool {
		table = t
		return true
	}
	if err := scan(path, fr); err != nil {
		return nil, err
	}
	return table, nil
}

// Stream yields a file's rows in order, as tables of a bounded size that stay valid afterwards.
// Rows from a pipe are yielded before it waits for more. An error, if any, comes last.
func Stream(path string, options Options) iter.Seq2[*data.Table, error] {
	return stream(path, nil, options)
}

// StreamBytes is [Stream] for the content of a file, which errors call name.
func StreamBytes(name string, content []byte, options Options) iter.Seq2[*data.Table, error] {
	return stream(name, bytes.NewReader(content), options)
}

func stream(path string, content *bytes.Reader, options Options) iter.Seq2[*data.Table, error] {
	return func(yield func(*data.Table, error) bool) {
		fr := &fileReader{Options: options, content: content, streams: true, yield: func(t *data.Table) bool { return yield(t, nil) }}
		if err := scan(path, fr); err != nil && !fr.stopped {
			yield(nil, err)
		}
	}
}

// A fileReader reads one file.
type fileReader struct {
	Options
	name     string        // of the file, for messages
	content  *bytes.Reader // if set, it is read in place of the file
	streams  bool
	yield    func(*data.Table) bool
	yielding bool
	stopped  bool // the caller ended the iteration

	expectsOneColumn bool // so that a space is not detected as the separator
}

var errStopped = errors.New("stopped")

func (fr *fileReader) emit(t *data.Table) error {
	fr.yielding = true
	fr.stopped = fr.stopped || !fr.yield(t.WithMissing(fr.Missing...).WithDateOrder(fr.DateOrder))
	fr.yielding = false
	if fr.stopped {
		return errStopped
	}
	return nil
}

func (fr *fileReader) warnf(format string, args ...any) {
	if fr.Note != nil {
		fr.Note(data.Printable(fr.name + ": " + fmt.Sprintf(format, args...)))
	}
}

// recoverPanic turns a panic of a format's library, on a corrupt file, into an error. It must be deferred.
func (fr *fileReader) recoverPanic(format string, err *error) {
	if fr.yielding {
		return // the panic is the caller's own
	}
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the %s file is corrupt: %v", format, cause)
	}
}

// An Error says what is wrong with a file.
type Error struct {
	File string
	Line int // 0 if it is not about one line
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return data.Printable(fmt.Sprintf("%s: %v", e.File, e.Err))
	}
	return data.Printable(fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err))
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func (fr *fileReader) errorAt(line int, format string, args ...any) error {
	return &Error{fr.name, line, fmt.Errorf(format, args...)}
}

func scan(path string, fr *fileReader) error {
	if fr.name = path; path == "-" {
		fr.name = "standard input"
	}
	if err := fr.DateOrder.Validate(); err != nil {
		return fmt.Errorf("files.Options.DateOrder: %w", err)
	}
	err := fr.openAndRead(path)
	if _, isLocated := errors.AsType[*Error](err); err == nil || isLocated {
		return err
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return &Error{File: fr.name, Err: err}
}

func (fr *fileReader) openAndRead(path string) error {
	if fr.content != nil {
		return fr.read(fr.content, fr.content.Size())
	}
	file, size := os.Stdin, int64(-1)
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	return fr.read(file, size)
}

const audioAdvice = "this is audio in a format that is not read; convert it to little-endian WAV"

// foreign lists the first bytes of formats that are not read, with what to do instead.
var unsupportedFormats = []struct{ magic, advice string }{
	{"PK\x03\x04", "this is a spreadsheet or another zip archive; save the sheet as CSV, or unpack the archive"},
	{"\xd0\xcf\x11\xe0", "this is a spreadsheet; save the sheet as CSV"},
	{"ARROW1\x00", "this is an Arrow or Feather file; save it as Parquet or CSV"},
	{"\x89HDF", "this is an HDF5 file; save it as Parquet, .npy or CSV"},
	{"SQLite format 3\x00", "this is a database; export a table as CSV"},
	{"\x28\xb5\x2f\xfd", "this file is compressed with zstd; decompress it, or use gzip"},
	{"\xfd7zXZ", "this file is compressed with xz; decompress it, or use gzip"},
	{"fLaC\x00", audioAdvice}, {"OggS\x00", audioAdvice}, {"ID3\x03", audioAdvice}, {"ID3\x04", audioAdvice}, {"RIFX", audioAdvice},
	{"{\"", "this is JSON; save it as CSV"},
	{"[{", "this is JSON; save it as CSV"},
}

// read reads a file of size bytes, or a pipe if size is -1.
func (fr *fileReader) read(file randomAccessReader, size int64) error {
	s, err := newSource(file, size, !fr.streams)
	if err != nil {
		return err
	}
	head, err := s.head()
	if err != nil {
		return err
	}
	for _, f := range unsupportedFormats {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return errors.New(f.advice)
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("\x93NUM")):
		return fr.readArray(s, readNPYHeader)
	case isIDX(head):
		return fr.readArray(s, idxHeader)
	case fr.Labels != "":
		return errors.New("files.Options.Labels is for an IDX or .npy array; name a table's column with the target argument of mmp.Fit")
	case isWAV(s, head):
		return fr.readWAV(s)
	case len(head) > 4 && string(head[:4]) == "PAR1" && head[4] < ' ' && head[4] != '\t' && head[4] != '\n' && head[4] != '\r':
		return fr.readParquet(s)
	}
	return fr.readText(s)
}
