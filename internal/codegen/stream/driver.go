package stream

import (
	_ "embed"
	"strings"
	"sync"
	"text/template"

	"github.com/mmp/mmp/chip"
)

//go:embed driver.tmpl
var driverText string

var getDriverTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"upper": strings.ToUpper}).Parse(driverText))
})

func (s *Schedule) render(templateName, name string) (string, error) {
	var text strings.Builder
	err := getDriverTemplates().ExecuteTemplate(&text, templateName, struct {
		*Schedule
		Name string
	}{s, name})
	return text.String(), err
}

// FormatDeclarations returns the part of NAME.h that declares the state, NAME_reset and NAME_push.
func (s *Schedule) FormatDeclarations(name string) (string, error) {
	return s.render("declarations", name)
}

// FormatDriver returns the end of NAME.c, which defines NAME_reset, NAME_push and NAME_predict.
func (s *Schedule) FormatDriver(name string) (string, error) { return s.render("definitions", name) }

// A driverCost bounds what GCC makes of the driver at -O2 and -Os. The tests of package mcu compare
// it with the emulated chips.
type driverCost struct {
	flash, frameBytes int

	// The cycles of NAME_push: for the call, for each open window or channel of the ring, for each
	// sample of a window, and for each counter that it clears.
	call, slot, sample, counter int
}

// The costs with a NAME_window for each open window, and with a ring.
var (
	windowDriverCosts = map[chip.Name]driverCost{
		chip.AVR:      {440, 20, 48, 52, 22, 12},
		chip.CortexM0: {300, 48, 8, 48, 12, 10},
		chip.CortexM4: {256, 40, 10, 34, 10, 8},
		chip.RV32I:    {400, 32, 22, 16, 7, 5},
		chip.RV32EC:   {256, 24, 16, 16, 7, 5},
	}
	ringDriverCosts = map[chip.Name]driverCost{
		chip.AVR:      {400, 24, 96, 23, 24, 12},
		chip.CortexM0: {232, 56, 56, 13, 18, 10},
		chip.CortexM4: {224, 56, 44, 10, 14, 8},
		chip.RV32I:    {424, 64, 32, 5, 10, 5},
		chip.RV32EC:   {280, 36, 32, 5, 11, 5},
	}
)

// maxImmediateOffset is the largest offset of a load on RISC-V. Beyond it, any core needs more instructions.
const maxImmediateOffset = 2047

// MeasureDriver returns what the driver adds to feed_sample and compute_outputs: its flash, its call
// frames, and its cycles in the Hop calls of NAME_push from one window's outputs to the next's.
func (s *Schedule) MeasureDriver(name chip.Name) chip.Cost {
	c, slotCount := windowDriverCosts[name], s.CountOpenWindows()
	if s.UsesRing {
		c, slotCount = ringDriverCosts[name], s.Channels
	}
	if s.CountWindowBytes() > maxImmediateOffset {
		c.flash, c.frameBytes, c.slot, c.sample = c.flash+64, c.frameBytes+16, c.slot+8, c.sample+4
	}
	if s.IsSequential() { // which adds a loop
		c.flash, c.frameBytes = c.flash+c.flash/5, c.frameBytes+8
	}
	// The start and the end of a pass cost at most as much as one more call.
	cycles := s.Hop*(c.call+slotCount*c.slot) + s.CountPasses()*(c.call+s.Length*c.sample+s.Counters.Length*c.counter)
	if name == chip.AVR && s.Counters.Element.Bytes > 2 { // which take twice the registers
		return chip.Cost{Flash: c.flash + c.flash/2, RAM: c.frameBytes + c.frameBytes/2, Cycles: 2 * cycles}
	}
	return chip.Cost{Flash: c.flash, RAM: c.frameBytes, Cycles: cycles}
}
