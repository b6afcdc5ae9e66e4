package mcu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/emulator"
	"github.com/mmp/mmp/internal/testmodel"
)

// streamWindowCount is the number of windows that runStream pushes, if the fixture has the samples.
const streamWindowCount = 5

// runStream pushes the fixture's rows as one stream and checks each window. It returns the RAM, and
// the most cycles in any Hop consecutive samples.
func (fx fixture) runStream(t *testing.T, p *Plan, program *emulator.Program) (cost chip.Cost) {
	t.Helper()
	length, hop, channels := fx.signal.Length, fx.signal.Hop, len(fx.signal.Channels)
	values := slices.Concat(fx.rows...)
	values = values[:min(len(values), (2*length+streamWindowCount*hop)*channels)]
	results, err := program.RunStream(slices.Collect(slices.Chunk(values, channels)))
	if err != nil {
		t.Fatal(err)
	}
	if program.StateSize > p.Schedule.CountStateBytes() {
		t.Errorf("the state has %d bytes, expected at most %d", program.StateSize, p.Schedule.CountStateBytes())
	}
	cycles := 0
	for i, result := range results {
		if start := i + 1 - length; start >= 0 && start%hop == 0 {
			fx.assertResult(t, p, start/hop, values[start*channels:][:length*channels], result)
		} else if result.Outputs != nil {
			t.Fatalf("sample %d ends no window, but has outputs", i)
		}
		if cycles += result.Cycles; i >= hop {
			cycles -= results[i-hop].Cycles
		}
		cost.RAM, cost.Cycles = max(cost.RAM, program.StateSize+result.Stack), max(cost.Cycles, cycles)
	}
	return cost
}

// newSignalFixture is newFixture with few rows, since each is a window.
func newSignalFixture(t *testing.T, m *testmodel.Model) fixture {
	fx := newFixture(t, m)
	fx.rows = slices.Concat(fx.rows[10:12], fx.rows[5:7], fx.rows[:3])
	return fx
}

// Each chip runs every family, with the activation width and the forms in rotation.
func TestSignalsMatchInterpreterAndCost(t *testing.T) {
	for k, name := range chip.ListNames() {
		for i, family := range testmodel.SignalFamilies {
			if family.Name == "signal ensemble" && name != chip.CortexM0 && !*isExhaustive {
				continue // it is slow, and the random streams have several branches too
			}
			for seed := range *seedCount {
				family := family.WithActivationBits(testmodel.ActivationBits[(i+k+int(seed))%len(testmodel.ActivationBits)])
				t.Run(fmt.Sprint(name, "/", family.Name, "/", seed), func(t *testing.T) {
					emulator.RequireTools(t, name)
					t.Parallel()
					fx := newSignalFixture(t, family.New(seed))
					plans := fx.listPlans(t, name)
					if !*isExhaustive {
						plans = plans[(i+2*k+int(seed))%len(plans):][:1]
					}
					for _, p := range plans {
						assertBound(t, p, fx.run(t, p))
					}
				})
			}
		}
	}
}

// Random streams have the windows that no network is lowered to.
func TestEveryGeometryMatchesInterpreter(t *testing.T) {
	for k, name := range chip.ListNames() {
		for seed := range *seedCount {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				emulator.RequireTools(t, name)
				t.Parallel()
				g := testmodel.StreamGenerator{Rand: rand.New(rand.NewPCG(uint64(k), seed))}
				signal := &data.Signal{Length: 20 + g.IntN(30), Channels: make([]string, 1+g.IntN(3)), Hop: 1 + g.IntN(60)}
				fx := fixture{program: g.DrawProgram(signal.Length, len(signal.Channels), 2+g.IntN(3)), signal: signal}
				fx.rows = g.DrawRows(5, fx.program.Inputs)
				plans := fx.listPlans(t, name)
				p := plans[g.IntN(len(plans))]
				assertUpperBound(t, p, fx.run(t, p, []string{"-O2", "-Os"}[g.IntN(2)]))
			})
		}
	}
}
