package chip

import (
	"strings"
	"testing"
)

func TestOverride(t *testing.T) {
	trained := Budget{CortexM0, 5000, 0, 18000}
	for _, c := range []struct {
		own, requested Budget
		goal           Goal
		expected       Budget
	}{
		{trained, Budget{}, "", trained},
		{trained, Budget{Chip: CortexM0, MaxFlash: 9000}, "", Budget{CortexM0, 9000, 0, 18000}},
		{trained, Budget{Chip: AVR}, "", Budget{Chip: AVR}},
		{trained, Budget{MaxRAM: 300}, Speed, Budget{Chip: CortexM0, MaxRAM: 300}},
		{Budget{}, Budget{}, Size, Budget{}},
		{Budget{}, Budget{}, Speed, Budget{Chip: RV32I}},
	} {
		if actual := c.own.Override(c.requested, c.goal); actual != c.expected {
			t.Errorf("%+v with %+v and the goal %q gives %+v, expected %+v", c.own, c.requested, c.goal, actual, c.expected)
		}
	}
}

func TestAVRHasTheLimitsOfAnATmega328P(t *testing.T) {
	if _, err := (Budget{Chip: AVR}).ReserveArrays(784, 10); err == nil || !strings.Contains(err.Error(), "3176 bytes") {
		t.Errorf("an image of 784 pixels gives the error %v", err)
	}
	uno, _ := Budget{Chip: AVR}.ReserveArrays(16, 26)
	err := &BudgetError{uno, Cost{Flash: 40000, RAM: 1900, Cycles: 1e9}}
	const expected = "on avr the model needs 40000 bytes of flash, above the limit of 32768 (Budget.MaxFlash), " +
		"and 1900 bytes of RAM, above the limit of 1880 (Budget.MaxRAM)"
	if err.Error() != expected {
		t.Errorf("got %q, expected %q", err, expected)
	}
	larger, _ := Budget{AVR, 48000, 3800, 0}.ReserveArrays(16, 26)
	if usage := larger.ComputeUsage(err.Cost); usage != 40000.0/48000 {
		t.Errorf("the usage of a larger part is %v", usage)
	}
}

func TestValidate(t *testing.T) {
	for _, invalid := range []Budget{{MaxFlash: 1}, {Chip: "z80"}, {Chip: AVR, MaxCycles: -1}} {
		if invalid.Validate() == nil {
			t.Errorf("%+v is accepted", invalid)
		}
	}
}
