// Package modelfile reads and writes the model file: a safetensors container with
// a version and a checksum, JSON metadata, and the tensors of a network. It migrates
// the networks of earlier versions. docs/format.md specifies the format.
package modelfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/nlpodyssey/safetensors"

	"github.com/mmp/mmp/data"
)

// Version is the format version that [File.Marshal] writes, and the highest that [Read] accepts.
const Version = 2

// Limits on the two parts of a model file.
const (
	MaxHeaderBytes = 64 << 20
	MaxTensorBytes = 1 << 30
)

const (
	formatName  = "mmp"
	lengthBytes = 8 // the header's length, which opens a safetensors file
)

var (
	blankChecksum = strings.Repeat("0", hex.EncodedLen(sha256.Size))

	errNotModel = errors.New("not an mmp model file")
)

func newCorruptError(reason string) error {
	return fmt.Errorf("the model file is corrupt: %s; copy or train it again", reason)
}

// A File is the contents of a model file.
type File struct {
	metadata map[string]string
	tensors  map[string]safetensors.TensorView
}

// New returns an empty file.
func New() File { return File{map[string]string{}, map[string]safetensors.TensorView{}} }

// Put stores value as JSON under a metadata key.
func (f File) Put(key string, value any) error {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	f.metadata[key] = string(text)
	return nil
}

// Has reports whether the metadata has a key.
func (f File) Has(key string) bool { return f.metadata[key] != "" }

// Get decodes the JSON under a metadata key into value, which is a pointer.
func (f File) Get(key string, value any) error {
	if err := json.Unmarshal([]byte(f.metadata[key]), value, limitListLength); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// limitListLength stops the decoder at a list that is longer than any model's, as
// three bytes of JSON can allocate a hundred.
var limitListLength = json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ any) error {
	if _, length := d.StackIndex(d.StackDepth()); length > data.MaxColumns {
		return fmt.Errorf("a list is longer than the limit of %d", data.MaxColumns)
	}
	return errors.ErrUnsupported // leaves the value to the default decoding
}))

// Marshal returns the file's bytes.
func (f File) Marshal() ([]byte, error) {
	f.metadata["format"] = formatName
	f.metadata["version"] = strconv.Itoa(Version)
	f.metadata["checksum"] = blankChecksum
	file, err := safetensors.Serialize(f.tensors, f.metadata)
	if err != nil {
		return nil, err
	}
	writeChecksum(file)
	return file, nil
}

// writeChecksum computes the file's checksum, the SHA-256 of the file with zeros for
// that field's digits, and writes it in the field. It reports whether it was
// there already.
func writeChecksum(file []byte) (unchanged bool) {
	// Quotes within a JSON string are escaped, so no name or label can match.
	_, field, _ := bytes.Cut(file, []byte(`"checksum":"`))
	if len(field) < len(blankChecksum) {
		return false
	}
	field = field[:len(blankChecksum)]
	old := string(field)
	copy(field, blankChecksum)
	sum := sha256.Sum256(file)
	hex.Encode(field, sum[:])
	return old == string(field)
}

// Read reads r to its end, and checks the version, the limits and the checksum.
func Read(r io.Reader) (File, error) {
	var file bytes.Buffer
	header, err := readHeader(&file, r)
	if err != nil {
		return File{}, err
	}
	if err := checkVersion(header.Metadata()); err != nil {
		return File{}, err
	}
	var size uint64
	for _, t := range header.Tensors() {
		size = max(size, t.DataOffsets[1])
	}
	if size > MaxTensorBytes {
		return File{}, fmt.Errorf("the model claims %d bytes of tensors; the limit is %d", size, MaxTensorBytes)
	}
	if err := readPart(&file, r, size); err != nil {
		return File{}, err
	}
	switch _, err := io.CopyN(io.Discard, r, 1); {
	case err == nil:
		return File{}, newCorruptError("it has bytes after its last tensor")
	case err != io.EOF:
		return File{}, err
	case !writeChecksum(file.Bytes()):
		return File{}, newCorruptError("its checksum does not match")
	}
	all, err := safetensors.Deserialize(file.Bytes())
	if err != nil {
		return File{}, fmt.Errorf("not a valid model: %w", err)
	}
	f := File{header.Metadata(), map[string]safetensors.TensorView{}}
	for _, t := range all.Tensors() {
		f.tensors[t.Name] = t.TensorView
	}
	return f, nil
}

// readHeader moves the length and the header from r to file, and parses them.
func readHeader(file *bytes.Buffer, r io.Reader) (header safetensors.Metadata, err error) {
	if _, err := io.CopyN(file, r, lengthBytes+1); err != nil && err != io.EOF {
		return header, err
	}
	if file.Len() <= lengthBytes || file.Bytes()[lengthBytes] != '{' {
		return header, errNotModel
	}
	size := binary.LittleEndian.Uint64(file.Bytes())
	if size == 0 || size > MaxHeaderBytes {
		return header, fmt.Errorf("the model claims a header of %d bytes; it must have 1 to %d", size, MaxHeaderBytes)
	}
	if err := readPart(file, r, size-1); err != nil {
		return header, err
	}
	if header.UnmarshalJSON(file.Bytes()[lengthBytes:]) != nil {
		return header, newCorruptError("its header cannot be read")
	}
	return header, nil
}

// readPart moves size bytes from r to file. Memory is allocated as bytes
// arrive, because size comes from the header and may be false.
func readPart(file *bytes.Buffer, r io.Reader, size uint64) error {
	_, err := io.CopyN(file, r, int64(size))
	if err == io.EOF {
		return newCorruptError("it is truncated")
	}
	return err
}

func checkVersion(metadata map[string]string) error {
	switch version, err := strconv.Atoi(metadata["version"]); {
	case metadata["format"] != formatName:
		return errNotModel
	case err != nil || version < 1:
		return newCorruptError("it has no format version")
	case version > Version:
		return fmt.Errorf("the model is in format version %d, and this mmp reads up to version %d; install a newer mmp", version, Version)
	}
	return nil
}
