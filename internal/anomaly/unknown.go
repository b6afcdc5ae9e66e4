package anomaly

// This file joins a detector to a classifier, as one more class.

import (
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// typicalUnknownMargin is about how far the added class is below the best other one for a typical
// row, in logits. It then takes next to nothing from that row's probabilities.
const typicalUnknownMargin = 16

// AddUnknownClass returns a network with a score for each of the classifier's classes, and then
//
//	the highest of those + gain·(the detector's score)
//
// which wins exactly where the detector raises an alarm. A margin counts as the two scores 0 and
// itself. Neither argument changes.
func (d *Detector) AddUnknownClass(classifier *nn.Network) *nn.Network {
	classCount, front := max(classifier.Outputs(), 2), nn.Chain(d.front...).Clone()
	scoreMagnitude := getLastMagnitude(classifier)
	width := classCount + front.Outputs()

	// The front runs beside the classifier's members, so that a signal's window is read only at the start.
	sum := &nn.Ensemble{IsSum: true, InputMagnitude: d.inputMagnitude}
	sum.MaxMagnitude = max(scoreMagnitude, getLastMagnitude(front))
	members, weight := listMembers(classifier.Clone())
	for _, member := range members {
		sum.Members = append(sum.Members, placeOutputs(member, classCount-member.Outputs(), width, weight))
	}
	front.Encoder = len(front.Operators) - 1
	sum.Members = append(sum.Members, placeOutputs(front, classCount, width, 1))

	joined := nn.Chain(sum)
	for _, op := range d.back {
		joined.Operators = append(joined.Operators, passThrough(op, classCount, scoreMagnitude))
	}
	margin := max(typicalUnknownMargin, scoreMagnitude/4) // the integer program rounds the scores in proportion
	gain := float32(kernel.NearestPow2(float64(margin / max(-d.typicalScore, 1.0/4))))
	best := make([]nn.Entry, classCount)
	for k := range best {
		best[k].Input = k
	}
	maximum := nn.Sparse(nn.MaxPlus, classCount+1, append(listIdentityRows(nn.MaxPlus, classCount+1), best))
	gate := nn.Sparse(nn.Linear, classCount+2, append(listIdentityRows(nn.Linear, classCount), []nn.Entry{{Input: classCount, Weight: gain}, {Input: classCount + 1, Weight: 1}}))
	maximum.MaxMagnitude, gate.MaxMagnitude = max(scoreMagnitude, -d.typicalScore), max(scoreMagnitude, typicalUnknownMargin)
	joined.Operators = append(joined.Operators, maximum, gate)
	return joined
}

func getLastMagnitude(n *nn.Network) float32 {
	return nn.GetCalibration(n.Operators[len(n.Operators)-1]).MaxMagnitude
}

// listMembers returns networks without an ensemble whose outputs, times weight, add up to those of n.
// It changes n.
func listMembers(n *nn.Network) (members []*nn.Network, weight float32) {
	if last := len(n.Operators) - 1; last > 0 {
		bias, isBias := n.Operators[last].(*nn.Bias)
		if ensemble, ok := n.Operators[last-1].(*nn.Ensemble); ok && isBias {
			kernel.Affine(bias.Values, bias.Values, 1/ensemble.GetMemberWeight(), 0)
			ensemble.Members[0].ShiftOutputs(bias.Values)
			n.Operators, n.Encoder = n.Operators[:last], min(n.Encoder, last-1)
		}
	}
	ensemble, ok := n.Operators[len(n.Operators)-1].(*nn.Ensemble)
	prefix := n.Operators[:len(n.Operators)-1]
	if !ok || len(ensemble.Members) == nn.MaxMembers {
		return []*nn.Network{n.Expand()}, 1
	}
	for _, member := range ensemble.Members {
		joined := &nn.Network{Operators: slices.Concat(prefix, member.Operators), Encoder: n.Encoder}
		if n.Encoder == len(prefix) {
			joined.Encoder += member.Encoder
		}
		members = append(members, joined.Clone().Expand())
	}
	return members, ensemble.GetMemberWeight()
}

// placeOutputs changes n to have width outputs: its own times scale from the index first on, and
// zeros elsewhere. It reuses a last linear layer, which an ensemble folds into its sum.
func placeOutputs(n *nn.Network, first, width int, scale float32) *nn.Network {
	count, body := n.Outputs(), n.Body()
	var bias *nn.Bias
	if len(body) > 1 {
		if bias, _ = body[len(body)-1].(*nn.Bias); bias != nil {
			body = body[:len(body)-1]
		}
	}
	head, ok := body[len(body)-1].(*nn.Layer)
	if ok && head.Kind == nn.Linear {
		body = body[:len(body)-1]
	} else {
		head = nn.Identity(nn.Linear, count)
		head.Calibration = *nn.GetCalibration(body[len(body)-1])
	}
	kernel.Affine(head.Weights, head.Weights, scale, 0)
	rows := make([][]nn.Entry, width)
	copy(rows[first:], head.StoredRows())
	placed := nn.Sparse(nn.Linear, head.Inputs, rows)
	placed.MaxMagnitude = scale * head.MaxMagnitude
	if n.Operators = append(n.Operators[:n.Encoder+len(body)], placed); bias != nil {
		values := make([]float32, width)
		kernel.Affine(values[first:][:count], bias.Values, scale, 0)
		n.Operators = append(n.Operators, &nn.Bias{Values: values, MaxMagnitude: scale * bias.MaxMagnitude})
	}
	return n
}

// passThrough returns a layer or segments that copy count values of the given magnitude, and apply op to the rest.
func passThrough(op nn.Operator, count int, magnitude float32) (widened nn.Operator) {
	switch op := op.(type) {
	case *nn.Segments:
		// The detector's score is bounded, so rounding would lose it beside an unbounded class score.
		const maxScoreRatio = 1 << 10
		segments := nn.NewSegments(count+op.Inputs, nn.IdentitySegments(count).Outputs)
		limit := maxScoreRatio * max(magnitude, typicalUnknownMargin)
		for k := range segments.Outputs {
			segments.Outputs[k].Lo, segments.Outputs[k].Hi = -limit, limit
		}
		for _, s := range op.Outputs {
			s.Input += count
			segments.Outputs = append(segments.Outputs, s)
		}
		widened = segments
	case *nn.Layer:
		rows := op.StoredRows()
		for _, row := range rows {
			for i := range row {
				row[i].Input += count
			}
		}
		widened = nn.Sparse(op.Kind, count+op.Inputs, append(listIdentityRows(op.Kind, count), rows...))
	}
	nn.GetCalibration(widened).MaxMagnitude = max(nn.GetCalibration(op).MaxMagnitude, magnitude)
	return widened
}

func listIdentityRows(kind nn.Kind, count int) [][]nn.Entry {
	return nn.Identity(kind, count).StoredRows()
}
