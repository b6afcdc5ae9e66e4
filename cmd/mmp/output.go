package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/finitejson"
)

// summaryOutput receives the result that a command prints. It is standard error
// when the command writes a file to standard output; see prepareOutput.
var summaryOutput = os.Stdout

// messageOutput receives warnings and errors. The worker redirects it to its responses.
var messageOutput io.Writer = os.Stderr

// jsonFlag is embedded in each command that can print JSON.
type jsonFlag struct {
	JSON bool `help:"Print the result as JSON."`
}

// printJSON writes v to summaryOutput as one line. JSON has no NaN or
// infinity, so those become null.
func printJSON(v any) error {
	line, err := finitejson.Marshal(v)
	if err != nil {
		return err
	}
	_, err = summaryOutput.Write(append(line, '\n'))
	return err
}

// logf writes one printable line to standard error, with flags for the library's Go names.
func logf(format string, args ...any) {
	fmt.Fprintln(messageOutput, data.Printable(translateMessage(fmt.Sprintf(format, args...))))
}

// A page collects printable text for summaryOutput.
type page struct{ text bytes.Buffer }

// linef adds a line.
func (p *page) linef(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

// row adds a line whose cells line up with those of the rows next to it. With
// no cells it adds an empty line, which also ends a table.
func (p *page) row(cells ...any) {
	for i, cell := range cells {
		if i > 0 {
			p.text.WriteByte('\t')
		}
		p.text.WriteString(data.Printable(fmt.Sprint(cell)))
	}
	p.text.WriteByte('\n')
}

// print writes the page to summaryOutput.
func (p *page) print() error {
	var aligned bytes.Buffer
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	p.text.WriteTo(w)
	w.Flush()
	_, err := aligned.WriteTo(summaryOutput)
	return err
}
