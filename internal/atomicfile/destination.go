package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	noDescriptor = -1
	maxLinkCount = 40 // the limit of Linux
)

// A destination is the file that a path resolves to.
type destination struct {
	name       string      // the caller's path, for errors
	path       string      // name after following symbolic links
	descriptor int         // the open file descriptor that name refers to, or noDescriptor
	isStream   bool        // written in place, not replaced
	attributes fs.FileInfo // the permissions and owner to apply; nil for a new file
}

func resolveDestination(name string) (d destination, err error) {
	if name == "" {
		return d, errors.New("the name is empty")
	}
	d.name = name
	if d.path, d.descriptor, err = followLinks(name); err != nil {
		return d, err
	}
	if d.descriptor != noDescriptor {
		d.isStream = true
		return d, nil
	}
	switch d.attributes, err = os.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return d, err
	case d.attributes.IsDir():
		return d, errors.New("it is a directory")
	case !d.attributes.Mode().IsRegular():
		d.isStream = true
	case d.attributes.Mode().Perm()&0o222 == 0:
		return d, errors.New("it is read-only")
	}
	return d, nil
}

// IsSameDestination reports whether writing to either path would replace the same file, which need not exist yet.
func IsSameDestination(path, other string) bool {
	locate := func(path string) (directory fs.FileInfo, name string) {
		target, _, _ := followLinks(path)
		parent, name := filepath.Split(target)
		directory, _ = os.Stat(parent + ".")
		return directory, name
	}
	directory, name := locate(path)
	otherDirectory, otherName := locate(other)
	return name == otherName && os.SameFile(directory, otherDirectory)
}

// followLinks follows the last element of path until it is a file descriptor or
// not a symbolic link. [filepath.EvalSymlinks] would reject a dangling link,
// and would resolve /dev/stdout to the file that it is redirected to.
func followLinks(path string) (target string, descriptor int, err error) {
	for range maxLinkCount {
		if descriptor := parseDescriptor(path); descriptor != noDescriptor {
			return path, descriptor, nil
		}
		target, err := os.Readlink(path)
		if err != nil {
			return path, noDescriptor, nil
		}
		if !filepath.IsAbs(target) {
			// filepath.Join would cancel ".." against a directory that is itself a link.
			directory, _ := filepath.Split(path)
			target = directory + target
		}
		path = target
	}
	return "", noDescriptor, errors.New("too many levels of symbolic links")
}

func (d destination) replace(write func(io.Writer) error) error {
	f, err := d.stage(write)
	if err != nil {
		return err
	}
	if err := d.commit(f); err != nil {
		return err
	}
	return d.syncParent()
}

// stage returns the closed temporary file, or stream, that write has filled.
func (d destination) stage(write func(io.Writer) error) (*os.File, error) {
	f, err := d.open()
	if err != nil {
		return nil, wrapError(d.name, err)
	}
	w := bufio.NewWriter(f)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	if err == nil {
		err = d.close(f)
	}
	if err == nil {
		return f, nil
	}
	d.discard(f)
	if e, ok := errors.AsType[*fs.PathError](err); ok && e.Path == f.Name() {
		err = wrapError(d.name, e)
	}
	return nil, err
}

func (d destination) open() (*os.File, error) {
	switch {
	case d.descriptor != noDescriptor:
		return duplicateDescriptor(d.descriptor, d.name)
	case d.isStream:
		return os.OpenFile(d.name, os.O_WRONLY, 0)
	}
	// os.CreateTemp would give a new file mode 0600, whatever the umask.
	mode := fs.FileMode(0o666)
	if d.attributes != nil {
		mode = d.attributes.Mode().Perm()
	}
	directory, _ := filepath.Split(d.path)
	return os.OpenFile(directory+".mmp-"+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

func (d destination) close(f *os.File) error {
	if d.isStream {
		return f.Close()
	}
	if d.attributes != nil {
		f.Chmod(d.attributes.Mode().Perm()) // undoes the umask; some file systems have no modes
		copyOwner(f, d.attributes)
	}
	if err := f.Sync(); err != nil {
		return err
	}
	return f.Close()
}

func (d destination) commit(f *os.File) error {
	if d.isStream {
		return nil
	}
	err := os.Rename(f.Name(), d.path)
	if err != nil {
		d.discard(f)
	}
	return wrapError(d.name, err)
}

func (d destination) syncParent() error {
	if d.isStream {
		return nil
	}
	directory, _ := filepath.Split(d.path)
	return wrapError(d.name, syncDirectory(directory+"."))
}

func (d destination) discard(f *os.File) {
	f.Close()
	if !d.isStream {
		os.Remove(f.Name())
	}
}
