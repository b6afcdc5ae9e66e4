package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data/files"
)

func TestTranslateMessage(t *testing.T) {
	for message, expected := range map[string]string{
		`FitOptions.MaxBytes must be >= 0, got -1`:                  `--max-bytes must be >= 0, got -1`,
		`FitOptions.Robust: too large (FitOptions.Plan.Seed).`:      `--robust: too large (--recipe).`,
		`set FitOptions.KeepOutliers to keep it`:                    `pass --keep-outliers to keep it`,
		`set FitOptions.Group to iterate`:                           `pass --group to iterate`,
		`set FitOptions.Group to its name`:                          `pass --group with its name`,
		`unset FitOptions.Checkpoint.Resume`:                        `omit --resume`,
		`set FitOptions.Task to "classify" if it is a class`:        `pass --task classify if it is a class`,
		`set FitOptions.Positive to "no" or "very much"`:            `pass --positive no or --positive "very much"`,
		`set FitOptions.Normalize to false`:                         `pass --no-normalize`,
		`set FitOptions.Segments to 1.`:                             `pass --segments 1.`,
		`set files.Options.Decimal to '.' or ','`:                   `pass --decimal point or --decimal comma`,
		`set files.Options.Skip or files.Options.SkipBadLines`:      `pass --skip or --skip-bad-lines`,
		`add "FitOptions.Task" to FitOptions.Categorical`:           `pass --categorical "FitOptions.Task"`,
		`add its name to FitOptions.Numeric to keep it`:             `pass --numeric with its name to keep it`,
		`pass "-inf" to Table.WithMissing`:                          `pass --missing=-inf`,
		`measure it with Model.Evaluate after Model.Integer`:        `measure it with eval --integer`,
		`5" disk.csv: column "a": set files.Options.NoHeader`:       `5" disk.csv: column "a": pass --no-header`,
		`"\" set FitOptions.Task \\" is odd; set FitOptions.Weight`: `"\" set FitOptions.Task \\" is odd; pass --weight`,
	} {
		if actual := translateMessage(message); actual != expected {
			t.Errorf("%s\n     got %s\nexpected %s", message, actual, expected)
		}
	}
	for _, message := range []string{
		`column "set FitOptions.Task" is dropped`,
		`FitOptions.Task.csv:3: empty`,
		`open logs/FitOptions.Task: no such file`,
		`open FitOptions.Task/a.csv: no such file`,
		`set FitOptions.Progress`,
	} {
		if actual := translateMessage(message); actual != message {
			t.Errorf("%s was rewritten as %s", message, actual)
		}
	}
}

// listOptionFields returns the Go name of every option, and of the fields of those that are structs.
func listOptionFields() (names []string) {
	var addFields func(prefix string, parent reflect.Type, depth int)
	addFields = func(prefix string, parent reflect.Type, depth int) {
		if parent.Kind() == reflect.Pointer {
			parent = parent.Elem()
		}
		if parent.Kind() != reflect.Struct || depth > 1 {
			return
		}
		for _, field := range reflect.VisibleFields(parent) {
			if field.IsExported() && !field.Anonymous {
				names = append(names, prefix+field.Name)
				addFields(prefix+field.Name+".", field.Type, depth+1)
			}
		}
	}
	addFields("FitOptions.", reflect.TypeFor[mmp.FitOptions](), 0)
	addFields("Budget.", reflect.TypeFor[chip.Budget](), 0)
	addFields("files.Options.", reflect.TypeFor[files.Options](), 0)
	addFields("ExplainOptions.", reflect.TypeFor[mmp.ExplainOptions](), 0)
	return names
}

func TestOptionFieldsMatchFlags(t *testing.T) {
	flags := []string{""}
	for _, flag := range slices.Concat(kong.Must(new(trainCmd)).Model.Flags, kong.Must(new(explainCmd)).Model.Flags) {
		flags = append(flags, "--"+flag.Name)
	}
	fields := listOptionFields()
	for _, name := range fields {
		if flag := findFlag(name); !slices.Contains(flags, flag) {
			t.Errorf("%s translates to %s, which neither train nor explain has; add it to flagsByGoName", name, flag)
		}
	}
	for name := range flagsByGoName {
		if !slices.Contains(fields, name) && strings.Contains(name, "Options.") {
			t.Errorf("flagsByGoName has %s, which is not a field", name)
		}
	}
}

// TestLibraryMessagesNameGoFields checks the string literals of the library: none contains a flag,
// and every option that one names exists.
func TestLibraryMessagesNameGoFields(t *testing.T) {
	const root = "../../"
	flagSyntax, fieldSyntax := regexp.MustCompile(`(^|[^-\w])--[a-z%]`), regexp.MustCompile(fieldPattern)
	fields, fileSet, mentionCount := listOptionFields(), token.NewFileSet(), 0
	checkLiteral := func(literal *ast.BasicLit) {
		text, _ := strconv.Unquote(literal.Value)
		if flagSyntax.MatchString(text) {
			t.Errorf("%v: %q contains a flag; name the Go field", fileSet.Position(literal.Pos()), text)
		}
		for _, name := range fieldSyntax.FindAllString(text, -1) {
			mentionCount++
			if !slices.Contains(fields, name) {
				t.Errorf("%v: %s is not a field", fileSet.Position(literal.Pos()), name)
			}
		}
	}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(filepath.ToSlash(path), root)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == "cmd" || name == "bench" || name == "internal/emulator" || strings.HasPrefix(name, ".")):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(fileSet, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				checkLiteral(literal)
			}
		}
		return nil
	})
	if err != nil || mentionCount == 0 {
		t.Fatalf("found %d options in messages, error %v", mentionCount, err)
	}
}
