//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// finish runs mmp, demands an exit status, and returns its messages.
func finish(t *testing.T, status int, args ...string) string {
	t.Helper()
	return start(t, args...).wait(t, status)
}

type process struct {
	*exec.Cmd
	messages strings.Builder
	ended    chan struct{}
}

func start(t *testing.T, args ...string) *process { return startProgram(t, "mmp", args...) }

func startProgram(t *testing.T, name string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(t.Context(), name, args...), ended: make(chan struct{})}
	p.Stderr = &p.messages
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		p.Wait()
		close(p.ended)
	}()
	return p
}

func (p *process) wait(t *testing.T, status int) string {
	t.Helper()
	if <-p.ended; p.ProcessState.ExitCode() != status {
		t.Fatalf("%v: %v, expected status %d: %s", p.Args, p.ProcessState, status, &p.messages)
	}
	return p.messages.String()
}

// stopTraining trains until there is a new checkpoint, and then sends a signal.
func stopTraining(t *testing.T, signal os.Signal, args ...string) *process {
	t.Helper()
	old := contents("model.mmp.checkpoint")
	p := start(t, slices.Concat(args, []string{"--checkpoint-every", "30ms"})...)
	p.waitForCheckpoint(t, old)
	p.Process.Signal(signal)
	return p
}

// waitForCheckpoint returns once the contents of the checkpoint differ from old.
func (p *process) waitForCheckpoint(t *testing.T, old []byte) {
	t.Helper()
	for bytes.Equal(contents("model.mmp.checkpoint"), old) {
		select {
		case <-p.ended:
			t.Fatalf("the run ended with no checkpoint: %s", &p.messages)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// contents returns nil for a file that cannot be read.
func contents(path string) []byte {
	file, _ := os.ReadFile(path)
	return file
}

func TestSignalSavesTheBestModelSoFar(t *testing.T) {
	t.Chdir(t.TempDir())
	finish(t, 0, "train", "--epochs", "1")
	finished := contents("model.mmp")
	expectedStatuses := map[os.Signal]int{os.Interrupt: 130, syscall.SIGTERM: 143, syscall.SIGHUP: 129}
	if signal.Ignored(syscall.SIGHUP) { // the tests run under nohup
		delete(expectedStatuses, syscall.SIGHUP)
	}
	for sent, expectedStatus := range expectedStatuses {
		before, _ := os.Stat("model.mmp")
		p := stopTraining(t, sent, "train", "--epochs", "1000000", "--resume", "-o", "model.mmp")
		p.Process.Signal(sent) // timeout(1) sends its signal twice
		messages := p.wait(t, expectedStatus)
		after, _ := os.Stat("model.mmp") // a resumed run may save the same model again, but as a new file
		if !strings.Contains(messages, "interrupted: saved the best model so far to model.mmp") || os.SameFile(before, after) {
			t.Errorf("%v saved nothing: %s", sent, messages)
		}
		finish(t, 0, "inspect", "model.mmp")
		if !bytes.Equal(contents("model.mmp.previous"), finished) {
			t.Errorf("%v lost the finished model", sent)
		}
	}
}

func TestNohupIgnoresSIGHUP(t *testing.T) {
	t.Chdir(t.TempDir())
	p := startProgram(t, "nohup", "mmp", "train", "--epochs", "1000000", "--checkpoint-every", "30ms")
	p.waitForCheckpoint(t, nil)
	p.Process.Signal(syscall.SIGHUP)
	p.waitForCheckpoint(t, contents("model.mmp.checkpoint"))
	p.Process.Signal(syscall.SIGTERM)
	p.wait(t, 143)
}

func TestResumeAfterAKill(t *testing.T) {
	t.Chdir(t.TempDir())
	finish(t, 0, "train", "--epochs", "1")
	old := contents("model.mmp")
	args := []string{"train", "--layers", "linear:128,max/2,linear", "--epochs", "1000"}
	finish(t, 0, append(args, "-o", "unbroken.mmp")...)

	stopTraining(t, os.Kill, args...).wait(t, -1)
	args = append(args, "--resume")
	stopTraining(t, os.Kill, args...).wait(t, -1)
	if said := finish(t, 1, append(args, "--seed", "2")...); !strings.Contains(said, "other data, settings") {
		t.Errorf("another seed: %s", said)
	}
	if !bytes.Equal(contents("model.mmp"), old) {
		t.Error("the existing model changed")
	}

	if said := finish(t, 0, args...); strings.Contains(said, "from the beginning") {
		t.Errorf("the checkpoint was not used: %s", said)
	}
	if !bytes.Equal(contents("model.mmp"), contents("unbroken.mmp")) {
		t.Error("the resumed run ended at another model")
	}
	if contents("model.mmp.checkpoint") != nil {
		t.Error("the checkpoint outlived the run")
	}
}
