package testtable

import "math"

// MachineHeader names the columns of [Generator.DrawMachineRow].
const MachineHeader = "mode,speed,load,current,humidity,voltage,leak,site"

// DrawMachineRow returns a reading of a healthy machine. Its speed depends on its mode and its current
// on its load. The humidity is often missing, and the last three columns are constant.
func (g Generator) DrawMachineRow(int) Row {
	mode, load := g.IntN(3), 100*g.Float64()
	var humidity any = 40 + 5*g.NormFloat64()
	if g.IntN(5) == 0 {
		humidity = ""
	}
	speed := math.Round(1000*float64(mode) + 30*g.NormFloat64())
	return Row{[]string{"idle", "slow", "fast"}[mode], speed, load, load/10 + 0.1*g.NormFloat64(), humidity, 230, 0, "north"}
}

// ListFaultyMachineRows returns readings that differ from a healthy one in one column, which is the key's first word.
func ListFaultyMachineRows() map[string]Row {
	return map[string]Row{
		"mode unseen":          {"turbo", 1000, 50, 5, 40, 230, 0, "north"},
		"mode missing":         {"", 1000, 50, 5, 40, 230, 0, "north"},
		"speed far above":      {"fast", 1e12, 50, 5, 40, 230, 0, "north"},
		"humidity far below":   {"slow", 1000, 50, 5, -40, 230, 0, "north"},
		"load missing":         {"slow", 1000, "", 5, 40, 230, 0, "north"},
		"voltage changed":      {"slow", 1000, 50, 5, 40, 229.9, 0, "north"},
		"voltage far above":    {"slow", 1000, 50, 5, 40, 1e30, 0, "north"},
		"leak slightly above":  {"slow", 1000, 50, 5, 40, 230, 0.001, "north"},
		"site changed":         {"slow", 1000, 50, 5, 40, 230, 0, "south"},
		"current for its load": {"slow", 1000, 50, 9.5, 40, 230, 0, "north"},
	}
}
