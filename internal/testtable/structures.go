package testtable

import (
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/train"
)

// A Structure is a table, and a plan that forces one of the network structures that a search may select.
// The target column "y" increases with "a" and decreases with "b".
type Structure struct {
	Table      *data.Table
	Plan       *train.Plan
	IsConstant bool // the targets are noise, and the L1 penalty sets every weight to 0
}

// ListStructures returns each structure by name, for a regression and for two classes.
func ListStructures() map[string]Structure {
	const linear, hidden = "linear:6,linear", "linear:16,max/2,linear"
	structures := map[string]Structure{}
	for name, r := range map[string]train.Recipe{
		"linear":          {Segments: 1, Layers: linear},
		"additive":        {Segments: 8, Bypass: true, Layers: linear, Lasso: 0.03, Noise: 0.2},
		"bypass":          {Segments: 8, Bypass: true, Embed: 2, Layers: hidden, Lasso: 0.05, Noise: 0.2},
		"constant_linear": {Segments: 8, Bypass: true, Layers: linear, Lasso: 30},
		"constant_hidden": {Segments: 8, Bypass: true, Embed: 2, Layers: hidden, Lasso: 30},
	} {
		r.Linear, r.Gain, r.Damping, r.Steps, r.Batch, r.Rate = train.Pow2, 2, 3, 150, 32, 0.03
		for _, task := range []string{"regression", "classes"} {
			g, isConstant := NewGenerator(1), r.Lasso > 1
			rows := GenerateRows(200, func(index int) Row {
				x := g.DrawNormals(3, 1)
				y := 0.5 * x[2]
				if !isConstant {
					y += 3*x[0] - 2*x[1]
				}
				row := Row{x[0], x[1], []string{"red", "green", "blue"}[index%3], y}
				if task == "classes" {
					row[3] = FormatLabel(y > 0)
				}
				return row
			})
			structures[name+"_"+task] = Structure{Build("a,b,color,y", rows), &train.Plan{Recipes: []train.Recipe{r}}, isConstant}
		}
	}
	return structures
}
