package onnx

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gomlx/compute-onnx/support/protos"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Limits on what [Import] accepts.
const (
	MaxFileBytes = 1 << 29 // of the ONNX file, not counting external data files
	MaxNodes     = 1 << 12
	MaxValues    = 1 << 26 // in all constants, stored or computed
	MaxWeights   = 1 << 25 // in all matrix products
	MaxUnits     = 1 << 22 // values for one row, added up over all nodes
)

// These bound the file's structure. A two-byte field can decode to a message of
// hundreds of bytes, so the file's size alone does not bound memory.
const (
	maxFields = 1 << 20
	maxDepth  = 32
	maxRank   = 8
)

// A budget counts something up to its limit.
type budget struct {
	what        string
	limit, used int
}

func (b *budget) reserve(n int) error {
	if n > b.limit-b.used {
		return fmt.Errorf("more than %d %s, which is the limit", b.limit, b.what)
	}
	b.used += n
	return nil
}

var (
	errNotONNX  = errors.New("it is not an ONNX file, or it is truncated or corrupt; export it again")
	errTooLarge = fmt.Errorf("more than %d bytes, which is the limit", MaxFileBytes)
)

func readFile(f *os.File) ([]byte, error) {
	if info, err := f.Stat(); err == nil && info.Size() > MaxFileBytes {
		return nil, errTooLarge
	}
	file, err := io.ReadAll(io.LimitReader(f, MaxFileBytes+1))
	if len(file) > MaxFileBytes {
		return nil, errTooLarge
	}
	return file, err
}

func parse(file []byte) (*protos.ModelProto, error) {
	model := new(protos.ModelProto)
	s := allocationCounter{
		fields:   budget{what: "fields in the file", limit: maxFields},
		integers: budget{what: "bytes of integers", limit: MaxValues},
	}
	if err := s.countMessage(file, model.ProtoReflect().Descriptor(), maxDepth); err != nil {
		return nil, err
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(file, model); err != nil || model.Graph == nil {
		return nil, errNotONNX
	}
	return model, nil
}

// An allocationCounter counts what decoding a file would allocate.
type allocationCounter struct{ fields, integers budget }

func (s *allocationCounter) countMessage(b []byte, kind protoreflect.MessageDescriptor, depth int) error {
	if depth == 0 {
		return fmt.Errorf("messages nested more than %d deep, which is the limit", maxDepth)
	}
	for len(b) > 0 {
		number, wire, n := protowire.ConsumeField(b)
		if n < 0 {
			return errNotONNX
		}
		err := s.fields.reserve(1)
		if field := kind.Fields().ByNumber(number); err == nil && field != nil && wire == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(b)
			body, _ := protowire.ConsumeBytes(b[tag:])
			switch field.Kind() {
			case protoreflect.MessageKind:
				err = s.countMessage(body, field.Message(), depth-1)
			case protoreflect.Int32Kind, protoreflect.Int64Kind, protoreflect.Uint64Kind:
				err = s.integers.reserve(len(body))
			}
		}
		if err != nil {
			return err
		}
		b = b[n:]
	}
	return nil
}
