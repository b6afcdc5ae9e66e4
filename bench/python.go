package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

//go:embed *.py
var scripts embed.FS

var packages = []string{
	"python", "pytorch-cpu", "cxx-compiler", "numpy", "pandas", "scikit-learn",
	"lightgbm", "numba", "onnx", "onnxruntime=*=*cpu*", "safetensors", "pyarrow",
}

// A python is a topic's script, running and waiting for requests.
type python struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
}

// startPython unpacks the scripts into the cache directory, where numba also keeps
// what it compiles, and starts one.
func startPython(topic string, threads int) (*python, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "mmp-bench")
	if err := unpack(dir); err != nil {
		return nil, err
	}
	command, err := interpreter(filepath.Join(dir, "peers"))
	if err != nil {
		return nil, err
	}
	p := &python{cmd: exec.Command(command[0], append(command[1:], filepath.Join(dir, topic+".py"))...)}
	p.cmd.Stderr, p.cmd.Env = os.Stderr, os.Environ()
	for _, library := range []string{"OMP", "MKL", "OPENBLAS", "NUMBA"} {
		p.cmd.Env = append(p.cmd.Env, fmt.Sprint(library, "_NUM_THREADS=", threads))
	}
	if p.requests, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.answers = json.NewDecoder(answers)
	return p, p.cmd.Start()
}

// unpack writes the scripts that differ from those in dir. Rewriting the others
// would make numba compile them again.
func unpack(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return fs.WalkDir(scripts, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		script, err := scripts.ReadFile(name)
		if old, _ := os.ReadFile(filepath.Join(dir, name)); err != nil || string(old) == string(script) {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), script, 0o666)
	})
}

// interpreter returns the command for a Python with the baselines. Unless MMP_PYTHON
// names one, it installs them under prefix the first time.
func interpreter(prefix string) ([]string, error) {
	if python := os.Getenv("MMP_PYTHON"); python != "" {
		return []string{python}, nil
	}
	done := filepath.Join(prefix, "installed")
	if _, err := os.Stat(done); err != nil {
		install := exec.Command("micromamba", append([]string{"create", "-y", "-p", prefix, "-c", "conda-forge"}, packages...)...)
		install.Stdout, install.Stderr = os.Stderr, os.Stderr
		if err := install.Run(); err != nil {
			return nil, fmt.Errorf("installing the baselines: %w; install micromamba, set MMP_PYTHON, or pass --no-python", err)
		}
		if err := os.WriteFile(done, nil, 0o666); err != nil {
			return nil, err
		}
	}
	return []string{"micromamba", "run", "-p", prefix, "python"}, nil
}

// time asks for the best time of function(args...) within the budget.
func (p *python) time(function string, args []any, budget time.Duration) (seconds float64, err error) {
	request := map[string]any{"function": function, "args": append([]any{}, args...), "seconds": budget.Seconds()}
	if err = json.NewEncoder(p.requests).Encode(request); err == nil {
		err = p.answers.Decode(&seconds)
	}
	if err != nil {
		return 0, fmt.Errorf("the baseline %s%v gave no time: %w", function, args, err)
	}
	return seconds, nil
}

func (p *python) close() error {
	if p == nil {
		return nil
	}
	p.requests.Close()
	return p.cmd.Wait()
}
