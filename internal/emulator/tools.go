package emulator

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/mmp/mmp/chip"
)

//go:embed runner
var runnerSources embed.FS

// errMissingTool is wrapped by the error for a compiler or a library that is not installed.
var errMissingTool = errors.New("a tool is not installed")

// getRunnerPath returns the executable that wraps Unicorn and simavr, which keeps cgo out of the module.
var getRunnerPath = sync.OnceValues(buildRunner)

// A Test is the part of [testing.TB] that [RequireTools] uses.
type Test interface {
	Helper()
	Skip(arguments ...any)
	Fatal(arguments ...any)
}

// RequireTools skips a test unless the chip's GCC, the host's cc, Unicorn and simavr are installed.
func RequireTools(t Test, name chip.Name) {
	t.Helper()
	if err := CheckTools(name); errors.Is(err, errMissingTool) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

// CheckTools returns an error if a program for the chip cannot be compiled or run on this host.
func CheckTools(name chip.Name) error {
	target, err := getTarget(name)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(target.compiler); err != nil {
		return fmt.Errorf("%w: %w", errMissingTool, err)
	}
	_, err = getRunnerPath()
	return err
}

// buildRunner compiles the runner into the user's cache, unless that has a build of the same sources.
func buildRunner() (string, error) {
	entries, err := fs.ReadDir(runnerSources, "runner")
	if err != nil {
		return "", err
	}
	var sources []File
	hash := sha256.New()
	for _, entry := range entries {
		text, err := runnerSources.ReadFile("runner/" + entry.Name())
		if err != nil {
			return "", err
		}
		sources = append(sources, File{entry.Name(), text})
		hash.Write(text)
	}
	cacheDirectory, err := os.UserCacheDir()
	if err != nil {
		cacheDirectory = os.TempDir()
	}
	cacheDirectory = filepath.Join(cacheDirectory, "mmp-emulator")
	path := filepath.Join(cacheDirectory, fmt.Sprintf("runner-%x", hash.Sum(nil)[:12]))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}

	// Other processes may be building it too, so it is renamed into the cache when it is complete.
	if err := os.MkdirAll(cacheDirectory, 0o777); err != nil {
		return "", err
	}
	directory, err := os.MkdirTemp(cacheDirectory, "build")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(directory)
	probe := File{"probe.c", []byte("#include <simavr/sim_avr.h>\n#include <unicorn/unicorn.h>\n")}
	if err := runCompiler("cc", directory, []File{probe}, []string{"-fsyntax-only"}); err != nil {
		return "", fmt.Errorf("%w; Debian's packages are gcc, libunicorn-dev and libsimavr-dev: %w", errMissingTool, err)
	}
	if err := runCompiler("cc", directory, sources, []string{"-std=gnu2x", "-O2", "-o", "runner", "-lunicorn", "-lsimavr"}); err != nil {
		return "", err
	}
	return path, os.Rename(filepath.Join(directory, "runner"), path)
}

// runCompiler writes files to directory, and compiles those that are C or assembly.
func runCompiler(compiler, directory string, files []File, flags []string) error {
	command := exec.Command(compiler)
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(directory, file.Name), file.Text, 0o666); err != nil {
			return err
		}
		if extension := filepath.Ext(file.Name); extension == ".c" || extension == ".S" {
			command.Args = append(command.Args, file.Name)
		}
	}
	command.Args, command.Dir = append(command.Args, flags...), directory
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", compiler, err, output)
	}
	return nil
}
