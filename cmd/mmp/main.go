// Mmp trains Min-Max-Plus neural networks on tables, and runs, explains,
// certifies and exports them. Run "mmp --help" for the commands.
//
// Results go to standard output and messages to standard error. The exit
// status is 0 when done, 1 for bad data or a failure, 2 for wrong usage, and
// 128 plus the number of a signal that stopped the command.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/mmp/mmp"
)

// cli lists the commands. Each has a file of its own, with a struct of flags,
// a Run method, and a Help method that gives an example.
type cli struct {
	Version kong.VersionFlag `help:"Print the version and the kernel in use."`

	Train      trainCmd      `cmd:"" help:"Fit a model to a table, an array or recordings."`
	Predict    predictCmd    `cmd:"" help:"Predict each row or window, as CSV."`
	Eval       evalCmd       `cmd:"" help:"Compute a model's metrics on labeled data."`
	Inspect    inspectCmd    `cmd:"" help:"Show a model's columns, layers and cost."`
	Simplify   simplifyCmd   `cmd:"" help:"Make a model smaller without changing its float predictions."`
	Explain    explainCmd    `cmd:"" help:"Attribute each row's score to its columns."`
	Certify    certifyCmd    `cmd:"" help:"Prove that predictions are robust to bounded perturbations."`
	Threshold  thresholdCmd  `cmd:"" help:"Set the decision threshold of a binary classifier."`
	Import     importCmd     `cmd:"" help:"Convert a dense ONNX network to a model."`
	Export     exportCmd     `cmd:"" help:"Write a model as C, Verilog or ONNX."`
	Report     reportCmd     `cmd:"" help:"Write an HTML report on a model and its test data."`
	Completion completionCmd `cmd:"" help:"Print a shell completion script."`
	Worker     workerCmd     `cmd:"" hidden:"" help:"Answer the Python package's requests for predictions."`
}

func main() {
	// Turn a closed pipe from a signal into an error, which run knows.
	signal.Ignore(syscall.SIGPIPE)
	paceCollector()
	exitWithParent()
	os.Exit(run(os.Args[1:]))
}

// run carries out a command line and returns the exit status.
func run(args []string) int {
	err := dispatch(args)
	if e, ok := errors.AsType[signalError](err); ok {
		logf("mmp: %v", err)
		return 128 + int(e.signal)
	}
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return 0
	}
	logf("mmp: %v", err)
	if _, ok := errors.AsType[usageError](err); ok {
		return 2
	}
	return 1
}

func dispatch(args []string) error {
	kernel, err := mmp.Kernel()
	if err != nil {
		return usageError{err}
	}
	parser := kong.Must(newGrammar(args), append(newDecimalMappers(),
		kong.Name("mmp"),
		kong.Description("Train and use Min-Max-Plus networks: small models that need no multiplication."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"version": fmt.Sprintf("mmp %s, %s kernel", version(), kernel), "exportFormats": listExportFormats()},
	)...)
	ctx, err := parser.Parse(args)
	if err != nil {
		command := "mmp"
		if e, ok := errors.AsType[*kong.ParseError](err); ok && e.Context != nil && e.Context.Selected() != nil {
			command += " " + e.Context.Selected().Name
		}
		return usagef("%w; see %s --help", err, command)
	}
	if err := rejectRepeatedFlags(ctx); err != nil {
		return usagef("%w; see mmp %s --help", err, ctx.Selected().Name)
	}
	return ctx.Run()
}

// newGrammar returns a pointer to a cli, or to a struct with only the command that args name.
// Kong takes longer to read the flags of all commands than a small prediction takes.
func newGrammar(args []string) any {
	fields := reflect.VisibleFields(reflect.TypeFor[cli]())
	index := slices.IndexFunc(fields, func(f reflect.StructField) bool { return len(args) > 0 && strings.ToLower(f.Name) == args[0] })
	// The first field is --version, and completion lists every command.
	if index <= 0 || fields[index].Type == reflect.TypeFor[completionCmd]() {
		return new(cli)
	}
	return reflect.New(reflect.StructOf([]reflect.StructField{fields[0], fields[index]})).Interface()
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// A usageError is an error in the command line rather than in the data.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usagef returns an error that ends the program with status 2.
func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}
