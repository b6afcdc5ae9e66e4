package files

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// The header is a Python dict literal, so its key order, quotes, spaces and last comma may vary.
var (
	npyTypePattern  = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)`)
	npyOrderPattern = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShapePattern = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

// readNPYHeader reads the header of a .npy file of version 1, 2 or 3: the magic string, the version,
// the length of a dict literal (16 bits in version 1, otherwise 32), and that literal.
func readNPYHeader(s *source) (*array, error) {
	var prefix struct {
		Magic        [6]byte
		Major, Minor uint8
	}
	if err := binary.Read(s, binary.LittleEndian, &prefix); err != nil {
		return nil, describeTruncation(err)
	}
	if string(prefix.Magic[:]) != "\x93NUMPY" || prefix.Major < 1 || prefix.Major > 3 {
		return nil, fmt.Errorf("unsupported .npy signature %q, version %d.%d; expected version 1, 2 or 3", prefix.Magic[:], prefix.Major, prefix.Minor)
	}
	var lengthBytes [4]byte
	if _, err := io.ReadFull(s, lengthBytes[:min(2*prefix.Major, 4)]); err != nil {
		return nil, describeTruncation(err)
	}
	length := binary.LittleEndian.Uint32(lengthBytes[:])
	if length > math.MaxUint16 {
		return nil, errors.New("the .npy header claims more than 65535 bytes, which is the limit")
	}
	header := make([]byte, length)
	if _, err := io.ReadFull(s, header); err != nil {
		return nil, describeTruncation(err)
	}
	return parseNPYHeader(string(header))
}

func parseNPYHeader(header string) (*array, error) {
	cellType := npyTypePattern.FindStringSubmatch(header)
	order := npyOrderPattern.FindStringSubmatch(header)
	shape := npyShapePattern.FindStringSubmatch(header)
	if cellType == nil || order == nil || shape == nil {
		return nil, errors.New("the .npy file is corrupt: its header lacks descr, fortran_order or shape")
	}
	if strings.HasSuffix(cellType[0], "[") {
		return nil, errors.New("a structured .npy array cannot be read; save it as Parquet or CSV")
	}
	a := &array{kind: cellType[2], order: binary.LittleEndian, fortran: order[1] == "True"}
	if cellType[1] == ">" {
		a.order = binary.BigEndian
	}
	for text := range strings.FieldsSeq(strings.ReplaceAll(shape[1], ",", " ")) {
		size, err := strconv.Atoi(strings.TrimSuffix(text, "L")) // Python 2 wrote 3L for a long
		if err != nil {
			return nil, fmt.Errorf("the .npy file is corrupt: shape (%s) is not a tuple of integers", shape[1])
		}
		a.shape = append(a.shape, size)
	}
	return a, nil
}
