package report

import (
	_ "embed"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/train"
)

//go:embed testdata/layout.js
var layoutScript string

func TestNothingOverflowsInChromium(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	probe := []byte(`<meta charset="utf-8"><pre></pre><script>` + layoutScript + "</script>")
	addFrames := func(title string, p *page, widths ...int) {
		for _, width := range widths {
			probe = fmt.Appendf(probe, `<iframe title="%s" width="%d" srcdoc="%s"></iframe>`, title, width, html.EscapeString(renderPage(t, p)))
		}
	}
	for _, c := range []struct {
		classCount int
		scale      float64
	}{{2, 1e5}, {7, 1}, {26, 1e-9}, {0, 1.234e7}, {0, 1e15}, {0, 1e-4}} {
		m, table := drawLongNames(c.classCount, c.scale)
		estimate := &train.Estimate{Metric: "rmse", Value: 1.2345 * c.scale, StandardError: 0.0123 * c.scale, Rows: 100}
		if c.classCount > 0 {
			estimate = &train.Estimate{Metric: "balanced_accuracy", Value: 0.999996, StandardError: 0.0123, Rows: 100}
		}
		m.Training = &train.Report{Rows: 1e6, Estimate: estimate, Warnings: []string{m.Target.Name}}
		options := Options{Source: m.Target.Name, ModelName: m.Target.Name, Budget: chip.Budget{Chip: chip.CortexM0, MaxFlash: 100}}
		widths := []int{400}
		if c.classCount == 7 {
			widths = append(widths, 1400)
		}
		addFrames(fmt.Sprintf("%d classes, scale %v", c.classCount, c.scale), buildPage(t, m, table, options), widths...)
	}
	signal := testmodel.SignalFamilies[0].New(1)
	m := &mmp.Model{Schema: signal.Schema, Network: signal.Network}
	addFrames("signal", buildPage(t, m, data.FromRows(m.Schema.Names(), signal.Rows(3)), Options{}), 400)

	directory := t.TempDir()
	path := filepath.Join(directory, "probe.html")
	if err := os.WriteFile(path, probe, 0o666); err != nil {
		t.Fatal(err)
	}
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), browser, append(args, "--user-data-dir="+filepath.Join(directory, "profile"), "file://"+path)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	_, result, _ := strings.Cut(string(dom), "<pre>")
	if result, _, _ = strings.Cut(result, "</pre>"); result != "no faults" {
		t.Errorf("the layout has faults:\n%s", html.UnescapeString(result))
	}
}
