package files

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mmp/mmp/data"
)

// A File is one of the files of a [Collection].
type File struct {
	Path string
	// Class is the name of the file's directory or, if that directory contains all the files, the
	// file's own name without its extension.
	Class string
}

// A Collection is the files that some paths name. Each is a separate recording.
type Collection struct {
	Name  string // for messages
	Files []File

	// ClassColumn, if set, is added to each file that lacks it, with the file's Class in every row.
	ClassColumn string
}

// extensions lists the files that are read from a directory, each also with .gz after it.
var extensions = []string{".csv", ".tsv", ".tab", ".txt", ".dat", ".log", ".parquet", ".npy", ".wav"}

// documentationPattern matches the names of files that describe a data set.
var documentationPattern = regexp.MustCompile(`^(?i:(read_?me|licen[cs]e|changelog|citation)\b.*\.txt)$`)

// Collect lists the files at the paths, each once. A directory stands for the data files below it,
// in order of their names. Hidden files are skipped; warn, if set, is told of any others.
func Collect(paths []string, warn func(string)) (*Collection, error) {
	if len(paths) == 0 {
		return nil, errors.New("files.Collect needs at least one path")
	}
	c := &Collection{Name: NamePaths(paths)}
	var found, skipped, directories []string
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() || path == "-" {
			found, directories = append(found, path), append(directories, filepath.Dir(path))
			continue
		}
		count := len(found)
		if err := listDirectory(path, &found, &skipped); err != nil {
			return nil, err
		}
		if directories = append(directories, path); len(found) == count {
			return nil, &Error{File: path, Err: fmt.Errorf("the directory has no file whose name ends in %s", strings.Join(extensions, ", "))}
		}
	}
	if len(skipped) > 0 && warn != nil {
		warn(data.Printable(fmt.Sprintf("documentation and files with other extensions are skipped: %d, starting with %s", len(skipped), skipped[0])))
	}
	root, seen := findCommonDirectory(directories), map[string]bool{}
	for _, path := range found {
		absolute := makeAbsolute(path)
		if seen[absolute] {
			continue
		}
		seen[absolute] = true
		class := filepath.Base(filepath.Dir(absolute))
		if filepath.Dir(absolute) == root {
			class, _ = splitExtension(path)
		}
		c.Files = append(c.Files, File{path, class})
	}
	return c, nil
}

// NamePaths names one or more paths for a message, as in "a.csv and 2 more".
func NamePaths(paths []string) string {
	if len(paths) > 1 {
		return fmt.Sprintf("%s and %d more", paths[0], len(paths)-1)
	}
	return paths[0]
}

// listDirectory appends the data files below a directory to found, and the others to skipped. It follows links.
func listDirectory(directory string, found, skipped *[]string) error {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX" {
			continue
		}
		path := filepath.Join(directory, entry.Name())
		info, err := os.Stat(path)
		switch _, extension := splitExtension(path); {
		case err != nil:
		case info.IsDir():
			err = listDirectory(path, found, skipped)
		case slices.Contains(extensions, strings.ToLower(extension)) && info.Mode().IsRegular() && !documentationPattern.MatchString(entry.Name()):
			*found = append(*found, path)
		default:
			*skipped = append(*skipped, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// splitExtension returns a file's name without its extension, and that extension without any .gz.
func splitExtension(path string) (stem, extension string) {
	name := strings.TrimSuffix(filepath.Base(path), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name)), filepath.Ext(name)
}

func makeAbsolute(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return filepath.Clean(path)
}

func findCommonDirectory(directories []string) string {
	common := makeAbsolute(directories[0])
	for _, directory := range directories[1:] {
		for common != filepath.Dir(common) && !strings.HasPrefix(makeAbsolute(directory)+string(filepath.Separator), common+string(filepath.Separator)) {
			common = filepath.Dir(common)
		}
	}
	return common
}

// IsInClassDirectory reports whether the file's Class is the name of its directory.
func (f File) IsInClassDirectory() bool {
	return filepath.Base(filepath.Dir(makeAbsolute(f.Path))) == f.Class
}

// HasClass reports whether any file has one of the classes.
func (c *Collection) HasClass(classes []string) bool {
	return slices.ContainsFunc(c.Files, func(file File) bool { return slices.Contains(classes, file.Class) })
}

// MatchClasses takes each file's class from whichever of its own name and its directory's name is
// among the classes, if its Class is not. That labels a single file, or the files of a single class.
// It reports whether any file has one of the classes.
func (c *Collection) MatchClasses(classes []string) bool {
	for i, file := range c.Files {
		stem, _ := splitExtension(file.Path)
		directory := filepath.Base(filepath.Dir(makeAbsolute(file.Path)))
		// In a directory of one class, a file named 1.wav is not of the class 1.
		candidates := []string{file.Class, stem}
		if file.Class == stem {
			candidates = []string{directory}
		}
		if index := slices.IndexFunc(candidates, func(name string) bool { return slices.Contains(classes, name) }); index >= 0 {
			c.Files[i].Class = candidates[index]
		}
	}
	return c.HasClass(classes)
}

// Read returns the rows of all the files as one table; see [data.Join]. A file with no rows is left
// out with a warning, unless every file has none.
func (c *Collection) Read(options Options) (*data.Table, error) {
	if len(c.Files) > 1 && options.Labels != "" {
		return nil, errSeveralArrays
	}
	var tables []*data.Table
	options.Note = limitWarnings(options.Note, len(c.Files))
	for i, file := range c.Files {
		t, err := Read(file.Path, options)
		if _, isEmpty := errors.AsType[*EmptyError](err); isEmpty && (tables != nil || i < len(c.Files)-1) {
			if options.Note != nil {
				options.Note(err.Error() + "; the file is skipped")
			}
			continue
		}
		if err != nil {
			return nil, err
		}
		tables = append(tables, c.addClass(t, file))
	}
	if len(tables) == 1 {
		return tables[0], nil
	}
	return data.Join(c.Name, tables...)
}

var errSeveralArrays = errors.New("files.Options.Labels is for one array, but there are several files")

// Stream is [Stream] for one of the files.
func (c *Collection) Stream(file File, options Options) iter.Seq2[*data.Table, error] {
	return func(yield func(*data.Table, error) bool) {
		if len(c.Files) > 1 && options.Labels != "" {
			yield(nil, errSeveralArrays)
			return
		}
		for t, err := range Stream(file.Path, options) {
			if err == nil {
				t = c.addClass(t, file)
			}
			if !yield(t, err) {
				return
			}
		}
	}
}

func (c *Collection) addClass(t *data.Table, file File) *data.Table {
	if c.ClassColumn == "" || file.Path == "-" {
		return t
	}
	if _, err := t.Column(c.ClassColumn); !errors.Is(err, data.ErrNoColumn) {
		return t
	}
	return t.With(data.Repeat(c.ClassColumn, file.Class, t.Rows()))
}

// limitWarnings returns a function that passes on only the first warnings about many files, which are alike.
func limitWarnings(warn func(string), fileCount int) func(string) {
	const maxWarningCount = 20
	if warn == nil || fileCount == 1 {
		return warn
	}
	count := 0
	return func(message string) {
		if count++; count <= maxWarningCount {
			warn(message)
		} else if count == maxWarningCount+1 {
			warn("further warnings on reading the files are not shown")
		}
	}
}
