// Package finitejson encodes values as JSON with null for NaN and infinity, which JSON cannot
// represent.
package finitejson

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math"
)

// Marshal returns the JSON of v, with sorted map keys and U+FFFD for invalid UTF-8.
func Marshal(v any) ([]byte, error) {
	return json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), floatMarshalers)
}

var floatMarshalers = json.WithMarshalers(json.JoinMarshalers(
	json.MarshalToFunc(marshalNonFinite[float64]),
	json.MarshalToFunc(marshalNonFinite[float32]),
))

func marshalNonFinite[F float32 | float64](e *jsontext.Encoder, x F) error {
	if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
		return e.WriteToken(jsontext.Null)
	}
	return errors.ErrUnsupported // selects the default encoding
}
