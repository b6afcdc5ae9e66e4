// Command bench times mmp and its baselines in one run, and prints the ratios.
//
//	go run ./bench [--data DIR] [--only REGEXP] [--threads 1,2] [--time 1s] [TOPIC...]
//
// Most baselines are Python programs. The first run installs them with micromamba in
// the user's cache directory, unless MMP_PYTHON names a Python that has them.
//
// A topic is a pair of files. NAME.go has a function, listed in topics, that calls
// trial.compare for each line of the table. NAME.py has a function for each
// baseline, and hands them to harness.serve.
package main

import (
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mmp/mmp/internal/kernel"
)

var topics = map[string]func(*trial){
	"products":   products,
	"pruning":    pruning,
	"training":   training,
	"signals":    signals,
	"prediction": prediction,
	"command":    timeCommand,
	"certify":    certify,
	"explain":    timeExplanations,
}

type options struct {
	Topics  []string       `arg:"" optional:"" help:"Topics to time, of ${topics}. The default is all."`
	Only    *regexp.Regexp `default:"." placeholder:"REGEXP" help:"Time only the work whose name matches."`
	Threads []int          `default:"1,2" help:"Thread counts to time at."`
	Time    time.Duration  `default:"1s" help:"Time that each implementation gets for each line."`
	Data    string         `type:"existingdir" placeholder:"DIR" help:"The data directory of docs/accuracy.md, for training and prediction."`
	Python  bool           `default:"true" negatable:"" help:"Time the Python baselines too."`
}

func main() {
	var o options
	names := slices.Sorted(maps.Keys(topics))
	cli := kong.Parse(&o, kong.Description("Time mmp and its baselines."), kong.Vars{"topics": fmt.Sprint(names)})
	cli.FatalIfErrorf(kernel.Err())
	if len(o.Topics) == 0 {
		o.Topics = names
	}
	for _, topic := range o.Topics {
		if topics[topic] == nil {
			cli.Fatalf("no topic %q; there are %v", topic, names)
		}
	}
	fmt.Printf("%s/%s, %d CPUs, kernel %s, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), kernel.Name(), runtime.Version())
	for _, topic := range o.Topics {
		for _, threads := range o.Threads {
			fmt.Printf("\n%s, GOMAXPROCS=%d: the best time, and how many times as long each baseline takes\n", topic, threads)
			runtime.GOMAXPROCS(threads)
			s := &trial{options: o, topic: topic, threads: threads, roundCount: 5}
			topics[topic](s)
			must(s.python.close())
		}
	}
}

// must ends the program on an error: a table with a wrong line is worse than none.
func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// A trial is one topic at one thread count.
type trial struct {
	options
	topic      string
	threads    int
	roundCount int     // of each implementation, for each line
	python     *python // started when first needed
}

// A baseline runs for about the given time, and returns its best time for one piece
// of work, in seconds.
type baseline struct {
	name string
	best func(time.Duration) float64
}

// newGoBaseline makes a baseline of a Go function.
func newGoBaseline(name string, run func()) baseline {
	return baseline{name, func(budget time.Duration) float64 {
		best, calls := math.Inf(1), 1
		for end := time.Now().Add(budget); math.IsInf(best, 1) || time.Now().Before(end); {
			start := time.Now()
			for range calls {
				run()
			}
			if took := time.Since(start); took < shortestSample {
				calls *= 2
			} else {
				best = min(best, took.Seconds()/float64(calls))
			}
		}
		return best
	}}
}

// shortestSample keeps the clock's own cost out of a timing. harness.py has the same.
const shortestSample = 200 * time.Microsecond

// newPythonBaseline returns a baseline that calls a function in the topic's Python file, and its arguments.
func (s *trial) newPythonBaseline(name, function string, args ...any) baseline {
	if !s.Python {
		return baseline{}
	}
	return baseline{name, func(budget time.Duration) float64 {
		var err error
		if s.python == nil {
			s.python, err = startPython(s.topic, s.threads)
			must(err)
		}
		best, err := s.python.time(function, args, budget)
		must(err)
		return best
	}}
}

// hasData reports whether there is a data directory, and says so if not.
func (s *trial) hasData() bool {
	if s.Data == "" {
		fmt.Println("skipped: it needs --data")
	}
	return s.Data != ""
}

// isSelected reports whether the work was asked for, so that a topic can skip its set-up.
func (s *trial) isSelected(work string) bool { return s.Only.MatchString(work) }

// compare times run against the baselines and prints a line, with a rate too if the
// work is a number of terms. Their runs are interleaved, so that a machine whose speed
// drifts treats them alike.
func (s *trial) compare(work string, terms int, run func(), baselines ...baseline) {
	if !s.isSelected(work) {
		return
	}
	all := slices.DeleteFunc(append([]baseline{newGoBaseline("mmp", run)}, baselines...), func(r baseline) bool { return r.best == nil })
	best := slices.Repeat([]float64{math.Inf(1)}, len(all))
	for range s.roundCount {
		for i, r := range all {
			best[i] = min(best[i], r.best(s.Time/time.Duration(s.roundCount)))
		}
	}
	fmt.Printf("%-38s %10.3f µs", work, best[0]*1e6)
	if terms > 0 {
		fmt.Printf(" %6.1f G/s", float64(terms)/best[0]/1e9)
	}
	for i, r := range all[1:] {
		fmt.Printf("   %s %.2f", r.name, best[i+1]/best[0])
	}
	fmt.Println()
}
