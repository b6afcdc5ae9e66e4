package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

// writeLarge writes a table of 16 columns: a class y, a category and 14 numbers.
func writeLarge(b *testing.B, path string, rows int) {
	f, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	w, r := bufio.NewWriter(f), rand.New(rand.NewPCG(1, 2))
	w.WriteString("y,kind,a,b,c,d,e,f,g,h,i,j,k,l,m,n\n")
	for range rows {
		x := r.IntN(1000)
		line := fmt.Appendf(w.AvailableBuffer(), "%t,k%d", x > 500, r.IntN(8))
		for range 14 {
			line = strconv.AppendInt(append(line, ','), int64(x+r.IntN(1000)), 10)
			line = strconv.AppendInt(append(line, '.'), int64(r.IntN(100)), 10)
		}
		w.Write(append(line, '\n'))
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkScale times the commands, and reports their peak memory. It trains one fixed network
// for one epoch, so that only the rows differ.
func BenchmarkScale(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000, 10_000_000} {
		b.Run(strconv.Itoa(rows), func(b *testing.B) {
			b.Chdir(b.TempDir())
			writeLarge(b, "t.csv", rows)
			for _, args := range [][]string{
				{"train", "t.csv", "--target", "y", "--epochs", "1", "--layers", "linear:64,max/2,linear"},
				{"predict", "model.mmp", "t.csv"},
			} {
				b.Run(args[0], func(b *testing.B) {
					for b.Loop() {
						command := exec.Command("mmp", args...)
						if err := command.Run(); err != nil {
							b.Fatal(err)
						}
						b.ReportMetric(float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "peak-MB")
					}
				})
			}
		})
	}
}
