package data

import (
	"database/sql/driver"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A goCell is a Go value as a cell: a text or, if that is "", a number, with NaN for a missing one.
type goCell struct {
	text   string
	number float64
}

var missingCell = goCell{number: math.NaN()}

func newTextCell(text string) goCell { return goCell{text, math.NaN()} }

// formatText returns the cell as a file's reader would give it.
func (c goCell) formatText() string {
	if c.text != "" {
		return strings.TrimSpace(c.text)
	}
	return formatNumber(c.number)
}

// A converter turns a value of one type into a cell.
type converter func(reflect.Value) (goCell, error)

var converters sync.Map // from reflect.Type to converter

// convertValue returns the cell for a value of any type.
func convertValue(value any) (goCell, error) {
	switch value := value.(type) {
	case nil:
		return missingCell, nil
	case float64:
		return goCell{number: value}, nil
	case string:
		return newTextCell(value), nil
	}
	valueType := reflect.TypeOf(value)
	convert, ok := converters.Load(valueType)
	if !ok {
		convert, _ = converters.LoadOrStore(valueType, newConverter(valueType))
	}
	return convert.(converter).apply(reflect.ValueOf(value))
}

// apply calls convert, or reports the type of v if convert is nil.
func (convert converter) apply(v reflect.Value) (goCell, error) {
	if convert == nil {
		return goCell{}, fmt.Errorf("type %v is not a number, string, boolean, time.Time or driver.Valuer", v.Type())
	}
	return convert(v)
}

// newConverter returns the converter for a type, or nil if its values are not cells.
func newConverter(t reflect.Type) converter {
	switch kind := t.Kind(); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[driver.Valuer]()):
		return convertValuer
	case kind == reflect.Interface:
		return func(v reflect.Value) (goCell, error) { return convertValue(v.Interface()) }
	case kind == reflect.Pointer:
		return newPointerConverter(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return func(v reflect.Value) (goCell, error) {
			moment, _ := reflect.TypeAssert[time.Time](v)
			return newTextCell(moment.Format(time.RFC3339Nano)), nil
		}
	case kind == reflect.String, kind == reflect.Bool, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8,
		kind >= reflect.Int && kind <= reflect.Float64:
		return convertBasic
	}
	return nil
}

func newPointerConverter(element reflect.Type) converter {
	if element.Kind() == reflect.Pointer || element.Kind() == reflect.Interface {
		return nil // these can form a cycle
	}
	convert := newConverter(element)
	if convert == nil {
		return nil
	}
	return func(v reflect.Value) (goCell, error) {
		if v.IsNil() {
			return missingCell, nil
		}
		return convert(v.Elem())
	}
}

func convertValuer(v reflect.Value) (goCell, error) {
	if !v.CanAddr() { // Value may have a pointer receiver
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	value, err := v.Addr().Interface().(driver.Valuer).Value()
	if err != nil {
		return goCell{}, err
	}
	if _, ok := value.(driver.Valuer); ok {
		return goCell{}, fmt.Errorf("the Value method of %v returned another driver.Valuer", v.Type())
	}
	return convertValue(value)
}

// convertBasic converts a boolean, number, string or byte slice. A number becomes text where
// float64 would change its decimal digits: a long integer, or a float32.
func convertBasic(v reflect.Value) (goCell, error) {
	const maxExactInteger = 1 << 53
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return newTextCell(v.String()), nil
	case kind == reflect.Slice:
		return newTextCell(string(v.Bytes())), nil
	case kind == reflect.Bool:
		return newTextCell(strconv.FormatBool(v.Bool())), nil
	case v.CanInt():
		if n := v.Int(); n > maxExactInteger || n < -maxExactInteger {
			return newTextCell(strconv.FormatInt(n, 10)), nil
		}
		return goCell{number: float64(v.Int())}, nil
	case v.CanUint():
		if n := v.Uint(); n > maxExactInteger {
			return newTextCell(strconv.FormatUint(n, 10)), nil
		}
		return goCell{number: float64(v.Uint())}, nil
	case kind == reflect.Float32 && !math.IsNaN(v.Float()):
		return newTextCell(strconv.FormatFloat(v.Float(), 'f', -1, 32)), nil
	}
	return goCell{number: v.Float()}, nil
}
