package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mmp/mmp/data"
)

func trainPenguinModel(t *testing.T) (path string) {
	path = filepath.Join(t.TempDir(), "m.mmp")
	if out, err := exec.Command("mmp", "train", "--epochs", "1", "-o", path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

const (
	penguinHeader = "id,island,bill_length_mm,bill_depth_mm,flipper_length_mm,body_mass_g,sex,year"
	penguinRow    = "%d,Biscoe,46.1,13.2,211,4500,female,2007\n"
)

// Batches are short before a skipped line, and so finish before the full ones that precede them.
func TestPredictKeepsInputOrder(t *testing.T) {
	var input, expectedNotes strings.Builder
	var expectedIDs []string
	fmt.Fprintln(&input, penguinHeader)
	for line := 2; line < 45_000; line++ {
		switch id := strconv.Itoa(line); {
		case line%8500 == 0:
			input.WriteString("ragged\n")
			fmt.Fprintf(&expectedNotes, `.*line %d is skipped.*\n`, line)
			expectedIDs = append(expectedIDs, "")
		case line == 20_000:
			fmt.Fprintf(&input, strings.Replace(penguinRow, "Biscoe", "Atlantis", 1), line)
			expectedNotes.WriteString(`.*:20000: .*"Atlantis".*\n`)
			expectedIDs = append(expectedIDs, id)
		default:
			fmt.Fprintf(&input, penguinRow, line)
			expectedIDs = append(expectedIDs, id)
		}
	}
	var notes strings.Builder
	predict := exec.Command("mmp", "predict", trainPenguinModel(t), "-", "--keep", "id", "--skip-bad-lines")
	predict.Env, predict.Stdin, predict.Stderr = append(os.Environ(), "GOMAXPROCS=8"), strings.NewReader(input.String()), &notes
	out, err := predict.Output()
	if err != nil || !regexp.MustCompile("^"+expectedNotes.String()).MatchString(notes.String()) {
		t.Fatalf("%v: %s", err, notes.String())
	}
	var ids []string
	for _, line := range strings.Fields(string(out))[1:] {
		_, id, _ := strings.Cut(line, ",")
		ids = append(ids, id)
	}
	if !slices.Equal(ids, expectedIDs) {
		t.Errorf("the %d output rows are not the %d input rows in order", len(ids), len(expectedIDs))
	}
}

// A command that waited for more input than it was given would hang this test.
func TestPredictFollowsAPipe(t *testing.T) {
	var messages strings.Builder
	predict := exec.Command("mmp", "predict", trainPenguinModel(t), "-", "--keep", "id")
	predict.Stderr = &messages
	in, _ := predict.StdinPipe()
	out, _ := predict.StdoutPipe()
	if err := predict.Start(); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(in, penguinHeader)
	lines := bufio.NewScanner(out)
	for id := range 3 {
		fmt.Fprintf(in, penguinRow, id)
		if id == 0 {
			lines.Scan() // the header
		}
		if lines.Scan(); !strings.HasSuffix(lines.Text(), fmt.Sprint(",", id)) {
			t.Errorf("row %d is answered with %q", id, lines.Text())
		}
	}

	// With its reader gone, the command ends quietly, though its input is still open.
	out.Close()
	fmt.Fprintf(in, penguinRow, 3)
	if err := predict.Wait(); err != nil || messages.Len() > 0 {
		t.Errorf("%v: %s", err, messages.String())
	}
}

func TestSplitBatchKeepsEveryRow(t *testing.T) {
	table := data.FromRows(nil, [][]float64{{1}, {2}, {3}, {4}, {5}})
	for maxRowCount, expected := range map[int]string{1: "1 2 3 4 5 ", 2: "12 34 5 ", 5: "12345 "} {
		var got strings.Builder
		for _, batch := range splitBatch(table, maxRowCount) {
			for row := range batch.Rows() {
				got.WriteString(batch.Columns()[0].Text(row))
			}
			got.WriteString(" ")
		}
		if got.String() != expected {
			t.Errorf("batches of %d rows are %q, expected %q", maxRowCount, got.String(), expected)
		}
	}
}
