package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

// A source is an open file's bytes, unpacked if it is gzipped.
type source struct {
	*bufio.Reader
	file       randomAccessReader
	raw        *countingReader
	compressed *bufio.Reader // the file's own bytes
	size       int64         // of the file, or -1 for a pipe
	gzipped    bool
}

type randomAccessReader interface {
	io.Reader
	io.ReaderAt
}

// A tap counts the bytes read from a file, and tells when it is about to wait for more.
type countingReader struct {
	io.Reader
	count      int64
	beforeRead func() error
}

func (t *countingReader) Read(p []byte) (int, error) {
	if t.beforeRead != nil {
		if err := t.beforeRead(); err != nil {
			return 0, err
		}
	}
	n, err := t.Reader.Read(p)
	t.count += int64(n)
	return n, err
}

const bufferBytes = 256 << 10

// newSource starts to read a file. isBounded applies MaxExpansion, for a file that is loaded into memory.
func newSource(file randomAccessReader, size int64, isBounded bool) (*source, error) {
	s := &source{file: file, raw: &countingReader{Reader: file}, size: size}
	s.compressed = bufio.NewReaderSize(s.raw, bufferBytes)
	s.Reader = s.compressed
	head, err := s.head()
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		u := &decompressor{gzip: new(gzip.Reader), source: s, bounded: isBounded}
		err = u.openMember()
		s.Reader, s.gzipped, err = bufio.NewReaderSize(u, bufferBytes), true, describeGzipError(err)
	}
	return s, err
}

// head returns the first bytes without using them up: at least four, unless the file is shorter
// or they are a whole line, after which a pipe's writer may wait for an answer.
func (s *source) head() ([]byte, error) {
	head, err := s.Peek(1)
	for err == nil && len(head) < 4 && head[len(head)-1] != '\n' {
		head, err = s.Peek(len(head) + 1)
	}
	switch {
	case err == io.EOF && len(head) == 0:
		return nil, &EmptyError{"the file is empty"}
	case err != nil && err != io.EOF:
		return nil, err
	}
	return s.Peek(s.Buffered())
}

// wouldWait reports whether the next read may have to wait for a pipe's writer.
func (s *source) wouldWait() bool {
	return s.size < 0 && s.Buffered() == 0 && s.compressed.Buffered() == 0
}

// canContain reports whether the file is large enough for n bytes of content.
func (s *source) canContain(n int64) bool {
	const maxDeflateRatio = 1032 // RFC 1951: 258 bytes from a match of two bits
	return s.size < 0 || n <= s.size || s.gzipped && n/maxDeflateRatio <= s.size
}

type decompressor struct {
	gzip        *gzip.Reader
	source      *source
	bounded     bool
	count       int64
	atMemberEnd bool
}

// openMember starts the next gzip member, or returns io.EOF. It skips the zero bytes with which
// tape and block devices pad a file, as gzip -d does.
func (u *decompressor) openMember() error {
	for packed := u.source.compressed; ; packed.Discard(1) {
		if next, err := packed.Peek(1); err != nil {
			return err
		} else if next[0] != 0 {
			break
		}
	}
	err := u.gzip.Reset(u.source.compressed)
	u.gzip.Multistream(false)
	return err
}

// readMembers reads the concatenation of the file's gzip members.
func (u *decompressor) readMembers(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		if u.atMemberEnd {
			if err := u.openMember(); err != nil {
				return 0, err
			}
		}
		n, err = u.gzip.Read(p)
		if u.atMemberEnd = err == io.EOF; u.atMemberEnd {
			err = nil
		}
	}
	return n, err
}

func (u *decompressor) Read(p []byte) (int, error) {
	const minExpansionLimit = 8 << 20 // bytes that any file may expand to
	n, err := u.readMembers(p)
	u.count += int64(n)
	used := u.source.raw.count - int64(u.source.compressed.Buffered())
	if u.bounded && u.count > minExpansionLimit && u.count > MaxExpansion*used {
		return 0, fmt.Errorf("the gzip file expands more than %d times; decompress it first if that is expected", MaxExpansion)
	}
	return n, describeGzipError(err)
}

func describeGzipError(err error) error {
	switch {
	case err == nil || err == io.EOF:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the gzip file is truncated")
	}
	return fmt.Errorf("the gzip file is corrupt: %w", err)
}
