package data

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// FromStructs returns a table with a row for each struct, or pointer to one, and a column for each
// exported field. It copies the values.
//
// A column is named by the field's mmp tag, as in `mmp:"body_mass"`, or else by the first of its
// json, db and csv tags, or else by the field's name. `mmp:"-"` omits the field. A name that matches
// no column is compared with those tags and the field's name, ignoring case and underscores; of a
// field with an mmp tag, only that tag counts. The fields of an embedded struct are columns too,
// unless a less deeply nested field has the same column name.
//
// A field may be a number, string, boolean, []byte, [time.Time] or [database/sql/driver.Valuer], such
// as sql.NullFloat64, or a pointer or interface that contains one. Its value is read as the cell
// that it would be in a CSV file, so "12.5" can be a number. Nil, NaN, NULL, "" and "NA" are missing
// values. A field of any other type is omitted, or is an error if it has an mmp tag.
func FromStructs[T any](rows []T) (*Table, error) {
	rowType := reflect.TypeFor[T]()
	structType := dereferenceType(rowType)
	if structType.Kind() != reflect.Struct {
		return nil, fmt.Errorf("rows must be structs or pointers to structs, got %v", rowType)
	}
	fields := slices.DeleteFunc(listStructFields(structType), func(f structField) bool { return f.convert == nil && !f.hasOwnTag })
	if len(fields) == 0 {
		return nil, fmt.Errorf("%v has no exported field that can be a column", structType)
	}
	builder := NewBuilder(Layout{Names: newHeader(fields).Names(), Columns: len(fields)})
	cells := make([]string, len(fields))
	for index := range rows {
		row := reflect.Indirect(reflect.ValueOf(&rows[index]).Elem())
		if !row.IsValid() {
			return nil, fmt.Errorf("row %d is a nil %v", index+1, rowType)
		}
		for i := range fields {
			cell, err := fields[i].readCell(row)
			if err != nil {
				return nil, fmt.Errorf("row %d: column %s: %w", index+1, quote(fields[i].name), err)
			}
			cells[i] = cell.formatText()
		}
		builder.Add(index+1, cells)
	}
	table := builder.Table()
	table.origin = nil
	for i, c := range table.columns {
		c.origin, c.aliases = nil, fields[i].aliases
	}
	return table, nil
}

// A structField is a field of a struct as a column.
type structField struct {
	name      string
	aliases   []string
	hasOwnTag bool      // an mmp tag
	index     []int     // as for reflect.Value.FieldByIndex
	convert   converter // nil if the field's type is not a cell
}

func (f *structField) readCell(row reflect.Value) (goCell, error) {
	value, err := row.FieldByIndexErr(f.index)
	if err != nil {
		return missingCell, nil // the field is in an embedded struct whose pointer is nil
	}
	return f.convert.apply(value)
}

// newHeader returns a table with no rows and a column for each field.
func newHeader(fields []structField) *Table {
	header := new(Table)
	for _, f := range fields {
		header.columns = append(header.columns, &Column{name: f.name, aliases: f.aliases})
	}
	return header
}

// listStructFields returns the exported fields of a struct type that no other field shadows.
func listStructFields(structType reflect.Type) []structField {
	fields := appendStructFields(nil, nil, structType)
	return slices.DeleteFunc(slices.Clone(fields), func(f structField) bool {
		return slices.ContainsFunc(fields, func(other structField) bool { return other.name == f.name && len(other.index) < len(f.index) })
	})
}

// appendStructFields appends the fields of the last of nestedTypes, each of which embeds the next.
func appendStructFields(fields []structField, parentIndex []int, nestedTypes ...reflect.Type) []structField {
	for field := range nestedTypes[len(nestedTypes)-1].Fields() {
		tag := field.Tag.Get("mmp")
		f := structField{hasOwnTag: tag != "", index: slices.Concat(parentIndex, field.Index), convert: newConverter(field.Type)}
		switch embedded := dereferenceType(field.Type); {
		case tag == "-":
		case field.Anonymous && embedded.Kind() == reflect.Struct && f.convert == nil:
			if !slices.Contains(nestedTypes, embedded) {
				fields = appendStructFields(fields, f.index, append(nestedTypes, embedded)...)
			}
		case field.IsExported():
			for _, key := range []string{"json", "db", "csv"} {
				if name, _, _ := strings.Cut(field.Tag.Get(key), ","); name != "" && name != "-" && !f.hasOwnTag {
					f.aliases = append(f.aliases, name)
				}
			}
			f.aliases = append(f.aliases, cmp.Or(tag, field.Name))
			f.name = f.aliases[0]
			fields = append(fields, f)
		}
	}
	return fields
}

func dereferenceType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
