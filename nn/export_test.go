package nn

import (
	"fmt"
	"strings"
)

// CountFrameRows returns the number of rows that p computes together.
func (p *Predictor) CountFrameRows() int { return p.frameRows }

// DescribeSteps lists the types of the steps, as in "search table dense".
func (p *Predictor) DescribeSteps() string {
	var names []string
	for _, s := range p.plan.Steps() {
		_, name, _ := strings.Cut(fmt.Sprintf("%T", s), ".")
		names = append(names, strings.TrimSuffix(name, "Step"))
	}
	return strings.Join(names, " ")
}
