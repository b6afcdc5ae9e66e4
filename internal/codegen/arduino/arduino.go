// Package arduino generates a library in the Arduino 1.5 format: the files of package c, with
// metadata and example sketches.
package arduino

import (
	"bytes"
	"embed"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/c"
)

//go:embed templates
var templateFiles embed.FS

var getTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"upper":        strings.ToUpper,
		"formatString": codegen.FormatString,
	}).ParseFS(templateFiles, "templates/*"))
})

// A library is the data of the templates.
type library struct{ *codegen.Module }

// Generate is the [codegen.Generator] of the library. Its file names contain directories.
func Generate(module *codegen.Module) (codegen.Output, error) {
	output, err := c.Generate(module)
	if err != nil {
		return output, err
	}
	type rendition struct{ path, template string }
	renditions := []rendition{
		{"library.properties", "library.properties.tmpl"},
		{"keywords.txt", "keywords.txt.tmpl"},
		{fmt.Sprintf("examples/%[1]s/%[1]s.ino", module.Name), "example.ino.tmpl"},
	}
	for i, file := range output.Files {
		if file.Name == "check.c" {
			// As a header it is compiled only in its sketch, which can then define its macros.
			output.Files[i].Name = "examples/check/self_test.h"
			renditions = append(renditions, rendition{"examples/check/check.ino", "check.ino.tmpl"})
		} else {
			output.Files[i].Name = "src/" + file.Name
		}
	}
	for _, r := range renditions {
		var text bytes.Buffer
		if err := getTemplates().ExecuteTemplate(&text, r.template, library{module}); err != nil {
			return output, err
		}
		output.Files = append(output.Files, codegen.File{Name: r.path, Text: text.Bytes()})
	}
	return output, nil
}

// FormatAssignment returns the statement that sets a column to its typical value.
func (l library) FormatAssignment(column *codegen.Column) string {
	prefix, typical := strings.ToUpper(l.Name)+"_", column.Typical
	loop, array, index := "", "in", prefix+column.IndexName
	if l.Schema.Signal != nil {
		array = "sample"
	}
	if column.IndexName == "" {
		loop, index = fmt.Sprintf("for (int j = 0; j < %sINPUTS; j++) ", prefix), "j"
	}
	var value string
	switch {
	case column.IsCategorical:
		value = prefix + column.TypicalName
	case column.IsUnscaled():
		value = fmt.Sprint(column.Quantize(typical))
	case column.Offset != 0 && codegen.IsInt64(column.Offset) && codegen.IsInt64(math.Round(typical)):
		value = fmt.Sprintf("%s_encode_int64(%s, %.0f)", l.Name, index, typical)
	default:
		value = fmt.Sprintf("%s_encode_float(%s, %s)", l.Name, index, strconv.FormatFloat(typical, 'g', 7, 64))
	}
	return fmt.Sprintf("%s%s[%s] = %s;", loop, array, index, value)
}
