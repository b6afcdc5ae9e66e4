package search

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/mmp/mmp/nn"
)

// A checkpoint file has the run's fingerprint, a gob of stateHeaders, the
// vectors of each state, and a digest of all that. The vectors are streamed,
// because a gob is built in memory, at several times their size.

// A stateHeader is a state without its vectors.
type stateHeader struct {
	Key           string
	State         state
	VectorLengths []int
}

// chunkLength is how many floats are converted at a time.
const chunkLength = 1 << 14

var errCorruptCheckpoint = errors.New("the checkpoint is corrupt; unset FitOptions.Checkpoint.Resume")

// getVectors returns the fields of s whose size follows the network's.
func (s *state) getVectors() (vectors []*[]float32) {
	for i := range s.Trainer.Tensors {
		t := &s.Trainer.Tensors[i]
		vectors = append(vectors, &t.Values, &t.Moments[0], &t.Moments[1])
	}
	if net := s.Outcome.Network; net != nil {
		for _, op := range net.Operators {
			if l, ok := op.(*nn.Layer); ok {
				vectors = append(vectors, &l.Weights)
			}
		}
	}
	return vectors
}

// splitState returns the header and the vectors of s, and leaves the memory that s shares unchanged.
func splitState(key string, s state) (stateHeader, [][]float32) {
	s.Trainer.Tensors = slices.Clone(s.Trainer.Tensors)
	if net := s.Outcome.Network; net != nil {
		s.Outcome.Network = &nn.Network{Operators: slices.Clone(net.Operators), Encoder: net.Encoder}
		for i, op := range net.Operators {
			if l, ok := op.(*nn.Layer); ok {
				s.Outcome.Network.Operators[i] = new(*l)
			}
		}
	}
	var lengths []int
	var vectors [][]float32
	for _, v := range s.getVectors() {
		lengths, vectors, *v = append(lengths, len(*v)), append(vectors, *v), nil
	}
	return stateHeader{key, s, lengths}, vectors
}

func writeCheckpoint(file io.Writer, fingerprint digest, states map[string]state) error {
	var headers []stateHeader
	var vectors [][]float32
	for key, s := range states {
		header, stateVectors := splitState(key, s)
		headers, vectors = append(headers, header), append(vectors, stateVectors...)
	}
	hash := sha256.New()
	w := bufio.NewWriter(io.MultiWriter(file, hash)) // Flush returns the first error of any Write
	w.Write(fingerprint[:])
	if err := gob.NewEncoder(w).Encode(headers); err != nil {
		return err
	}
	var buffer []byte
	for _, vector := range vectors {
		for chunk := range slices.Chunk(vector, chunkLength) {
			buffer, _ = binary.Append(buffer[:0], binary.LittleEndian, chunk)
			w.Write(buffer)
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	_, err := file.Write(hash.Sum(nil))
	return err
}

// readCheckpoint returns the states in file, and the size of their vectors in bytes.
func readCheckpoint(file *os.File, expected digest) (states map[string]state, vectorBytes int64, err error) {
	if err := verifyChecksum(file); err != nil {
		return nil, 0, err
	}
	r := bufio.NewReader(file)
	var fingerprint digest
	if _, err := io.ReadFull(r, fingerprint[:]); err != nil {
		return nil, 0, errCorruptCheckpoint
	} else if fingerprint != expected {
		return nil, 0, errors.New("the checkpoint is from a run with other data, settings, kernel or version of mmp; use the same ones, or unset FitOptions.Checkpoint.Resume")
	}
	var headers []stateHeader
	if err := gob.NewDecoder(r).Decode(&headers); err != nil {
		return nil, 0, err
	}
	states = map[string]state{}
	for _, h := range headers {
		for i, v := range h.State.getVectors() {
			*v, vectorBytes = make([]float32, h.VectorLengths[i]), vectorBytes+floatBytes*int64(h.VectorLengths[i])
			for chunk := range slices.Chunk(*v, chunkLength) {
				if err := binary.Read(r, binary.LittleEndian, chunk); err != nil {
					return nil, 0, err
				}
			}
		}
		states[h.Key] = h.State
	}
	return states, vectorBytes, nil
}

// verifyChecksum checks the digest at the end of file, and seeks back to its start.
func verifyChecksum(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.CopyN(hash, file, info.Size()-sha256.Size); err != nil {
		return err
	}
	var stored digest
	if _, err := io.ReadFull(file, stored[:]); err != nil || stored != digest(hash.Sum(nil)) {
		return errCorruptCheckpoint
	}
	_, err = file.Seek(0, io.SeekStart)
	return err
}

func init() {
	for _, op := range []nn.Operator{&nn.Layer{}, &nn.Bias{}, &nn.Segments{}, &nn.Pool{}, &nn.GlobalPool{}, &nn.Pad{}, &nn.Pointwise{}, &nn.Logarithm{}, &nn.Convolution{}, &nn.Ensemble{}} {
		gob.Register(op)
	}
}
