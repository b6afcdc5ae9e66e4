// Command fpga places and routes a model's pipelined Verilog on an iCE40 HX8K, behind the wrapper in
// top.v. It needs Yosys and nextpnr-ice40.
//
//	go run ./bench/fpga MODEL [--activation-bits 8] [--input-bits 8] [-o DIR]
//
// Every measurement comes from the tools' models of the device, so none depends on the machine or on its load.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mmp/mmp"
)

// settings are the parameters of the module and of the tools.
type settings struct {
	InputBits int `default:"32" help:"The module's INPUT_BITS."`
	MHz       int `default:"60" name:"mhz" help:"The clock frequency that the design must reach."`
	Seed      int `default:"1" help:"The seed of the placer."`
}

type command struct {
	Model           string        `arg:"" help:"The model file."`
	ActivationBits  int           `help:"The activation width, in place of the model's own."`
	OutputDirectory string        `short:"o" help:"Keep the sources, logs and layout in this directory."`
	Timeout         time.Duration `default:"15m" help:"Stop the tools after this long."`
	settings
}

func main() {
	ctx := kong.Parse(new(command))
	ctx.FatalIfErrorf(ctx.Run())
}

func (c *command) Run() error {
	m, err := mmp.Load(c.Model)
	if err != nil {
		return err
	}
	m.ActivationBits = cmp.Or(c.ActivationBits, m.ActivationBits)
	directory := c.OutputDirectory
	if directory == "" {
		if directory, err = os.MkdirTemp("", "mmp-fpga"); err != nil {
			return err
		}
		defer os.RemoveAll(directory)
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), c.Timeout,
		fmt.Errorf("timeout after %v; the placer may not finish if the design needs over 90%% of the logic cells", c.Timeout))
	defer cancel()
	r, err := measurePipeline(ctx, m, directory, c.settings)
	if err != nil {
		return err
	}
	fmt.Printf("%d LUT4, %d of %d logic cells, %.1f MHz, latency %d cycles (%.0f ns)\n",
		r.lutCount, r.cellCount, r.availableCellCount, r.mhz, r.latency, 1000*float64(r.latency)/r.mhz)
	if r.mhz < float64(c.MHz) {
		return fmt.Errorf("the design does not reach %d MHz", c.MHz)
	}
	return nil
}
