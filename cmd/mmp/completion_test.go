//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Each driver loads the completion script, presses Tab at the end of its first
// argument, and prints the resulting command line between < and >.
var completionDrivers = map[string][]string{
	// Readline also edits lines that come from a pipe. Ctrl-A and Ctrl-E add the echo.
	"bash": {"-c", `printf 'source <(mmp completion bash)\n%s\t\001echo "<\005>"\n' "$0" | bash --norc -i`},
	"zsh": {"-f", "-c", `zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'autoload -Uz compinit; compinit -u -D; source <(mmp completion zsh); bindkey -e; PS1=READY$((1))'
zpty -r shell output '*READY1*'
zpty -w shell "$0"$'\t\001print -r "<\005>" >completed; exit'
while zpty -r shell output; do :; done
cat completed`},
	// fish prints each candidate for the last word on a line.
	"fish": {"--no-config", "-c", `mmp completion fish | source
echo "<"(string replace -r '[^ ]*$' '' -- $argv[1])(complete -C $argv[1] | string join ,)">"`},
}

func TestCompletionInShells(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("values.csv", nil, 0o666); err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	for shell, driver := range completionDrivers {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(shell, "is not installed")
			}
			cases := map[string]string{
				"mmp expo":                   "mmp export",
				"mmp train --max-b":          "mmp train --max-bytes",
				"mmp export --to v":          "mmp export --to verilog",
				"mmp export --to=v":          "mmp export --to=verilog",
				"mmp export --to=c --na":     "mmp export --to=c --name",
				"mmp export --to=c --check ": "mmp export --to=c --check values.csv",
				"mmp export --check=v":       "mmp export --check=values.csv",
				"mmp train ":                 "mmp train values.csv",
			}
			if shell == "fish" {
				cases["mmp export --to "] = "mmp export --to arduino,c,onnx,verilog"
			}
			for typed, expected := range cases {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				command := exec.CommandContext(ctx, shell, append(driver, typed)...)
				command.Env = append(os.Environ(), "HOME="+home, "TERM=xterm")
				command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // detaches it from the user's terminal
				actual, err := command.Output()
				cancel()
				if strings.Trim(string(actual), "<> \n") != expected {
					t.Errorf("%q completes to %q with error %v, expected %q", typed, actual, err, expected)
				}
				os.Remove("completed")
			}
		})
	}
}
