package nn

import "slices"

// A Form is one of the paper's families of networks.
type Form string

// The forms, from the narrowest to the widest.
const (
	TypeII  Form = "type2"   // one linear layer, then min and max layers in turn
	TypeIII Form = "type3"   // Type II, then a linear layer
	TypeI   Form = "type1"   // (linear, max), repeated
	General Form = "general" // (linear, min, max), repeated; any may be omitted
)

// Fits reports whether layers of the given kinds are of the form.
func (f Form) Fits(kinds ...Kind) bool {
	last := len(kinds) - 1
	if f == TypeIII {
		return last >= 2 && kinds[last] == Linear && TypeII.Fits(kinds[:last]...)
	}
	for i, k := range kinds {
		if f == TypeI && k != []Kind{Linear, MaxPlus}[i%2] || f == TypeII && ((k == Linear) != (i == 0) || i > 0 && k == kinds[i-1]) {
			return false
		}
	}
	return f == General || f == TypeII && last >= 0 || f == TypeI && last >= 1
}

// Form returns the narrowest form that fits the operators after the encoder. A
// final [Bias] and final [Segments], which only adjust the outputs, do not count. A
// convolutional [Ensemble] is General.
func (n *Network) Form() Form {
	if slices.ContainsFunc(n.Operators, isType[*Ensemble]) && n.IsConvolutional() {
		return General
	}
	body, _ := n.Expand().splitBody()
	var kinds []Kind
	for _, op := range body {
		kinds = append(kinds, listKinds(op)...)
	}
	for _, f := range []Form{TypeII, TypeIII, TypeI} {
		if f.Fits(kinds...) {
			return f
		}
	}
	return General
}

// listKinds returns the kind of each layer of op.Flatten, and flattens no window.
func listKinds(op Operator) (kinds []Kind) {
	switch op := op.(type) {
	case *Convolution:
		return []Kind{op.Kernel.Kind}
	case *Pool:
		return []Kind{op.Kind}
	case *GlobalPool:
		return op.Kinds
	case *Pad:
		return []Kind{Linear}
	case *Pointwise:
		return listKinds(op.Operator)
	}
	for _, l := range op.Flatten() {
		kinds = append(kinds, l.Kind)
	}
	return kinds
}

// splitBody splits off the final biases and Segments of the body, and leaves at least one operator.
func (n *Network) splitBody() (body, tail []Operator) {
	body = n.Body()
	for len(body) > 1 && (isType[*Bias](body[len(body)-1]) || isType[*Segments](body[len(body)-1])) {
		body = body[:len(body)-1]
	}
	return body, n.Body()[len(body):]
}
