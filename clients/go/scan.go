package pgreactive

import (
	"database/sql"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Collect scans every row into a struct, as [Row.ScanStruct] does.
func Collect[T any](rows Rows) ([]T, error) {
	collected := make([]T, 0, rows.Len())
	for row := range rows.All() {
		var item T
		if err := row.ScanStruct(&item); err != nil {
			return nil, err
		}
		collected = append(collected, item)
	}
	return collected, nil
}

// Scan stores the values, by position, in what the targets point to.
//
// NULL needs a pointer, a slice, a map, an interface or a [sql.Scanner]. JSON is unmarshalled. An
// integer that does not fit is an error. A date or timestamp goes into a [time.Time] as UTC.
func (r Row) Scan(targets ...any) error {
	if len(targets) != len(r.values) {
		return fmt.Errorf("the row has %d columns, but Scan got %d targets", len(r.values), len(targets))
	}
	for i, target := range targets {
		pointer := reflect.ValueOf(target)
		if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
			return fmt.Errorf("target %d of Scan must be a non-nil pointer, not %T", i+1, target)
		}
		if err := r.scanColumn(i, pointer.Elem()); err != nil {
			return err
		}
	}
	return nil
}

// ScanStruct fills each exported field of a struct from the column named by its `db` tag, or
// else by its own name, case and underscores aside. The tag "-" skips a field. A field without
// a column is an error; a column without a field is not, so a query may grow.
func (r Row) ScanStruct(target any) error {
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("ScanStruct needs a pointer to a struct, not %T", target)
	}
	fields, err := r.header.fieldsOf(pointer.Elem().Type())
	if err != nil {
		return err
	}
	for _, field := range fields {
		value, err := pointer.Elem().FieldByIndexErr(field.index)
		if err != nil {
			return err
		}
		if err := r.scanColumn(field.column, value); err != nil {
			return err
		}
	}
	return nil
}

func (r Row) scanColumn(column int, target reflect.Value) error {
	if err := assign(target, r.Value(column)); err != nil {
		return fmt.Errorf("column %q: %w", r.header.columns[column].Name, err)
	}
	return nil
}

type field struct {
	index  []int
	column int
}

func (h *header) fieldsOf(structType reflect.Type) ([]field, error) {
	cached, _ := h.fields.Load(structType)
	if fields, ok := cached.([]field); ok {
		return fields, nil
	}
	var fields []field
	for _, member := range reflect.VisibleFields(structType) {
		tag := member.Tag.Get("db")
		if !member.IsExported() || member.Anonymous || tag == "-" {
			continue
		}
		column := slices.IndexFunc(h.columns, func(column Column) bool {
			if tag != "" {
				return column.Name == tag
			}
			return strings.EqualFold(strings.ReplaceAll(column.Name, "_", ""), strings.ReplaceAll(member.Name, "_", ""))
		})
		if column < 0 {
			return nil, fmt.Errorf("field %s of %s matches none of the columns %v", member.Name, structType, h.columns)
		}
		fields = append(fields, field{member.Index, column})
	}
	h.fields.Store(structType, fields)
	return fields, nil
}

func assign(target reflect.Value, value any) error {
	if scanner, ok := target.Addr().Interface().(sql.Scanner); ok {
		return scanner.Scan(driverValue(value))
	}
	kind := target.Kind()
	switch {
	case value == nil:
		if kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map && kind != reflect.Interface {
			return fmt.Errorf("NULL does not fit %s: use a pointer", target.Type())
		}
		target.SetZero()
		return nil
	case reflect.TypeOf(value).AssignableTo(target.Type()):
		target.Set(reflect.ValueOf(value))
		return nil
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return assign(target.Elem(), value)
	}
	return convert(target, value)
}

// driverValue gives a sql.Scanner the types that it expects.
func driverValue(value any) any {
	switch value := value.(type) {
	case Numeric:
		return string(value)
	case json.RawMessage:
		return []byte(value)
	}
	return value
}

func convert(target reflect.Value, value any) error {
	switch value := value.(type) {
	case json.RawMessage:
		if target.Kind() == reflect.String {
			return parse(target, string(value))
		}
		target.SetZero()
		return json.Unmarshal(value, target.Addr().Interface())
	case []any:
		if target.Kind() == reflect.Slice {
			target.Set(reflect.MakeSlice(target.Type(), len(value), len(value)))
			for i, element := range value {
				if err := assign(target.Index(i), element); err != nil {
					return err
				}
			}
			return nil
		}
	case string:
		return parse(target, value)
	case Numeric:
		return parse(target, string(value))
	case int64:
		return parse(target, strconv.FormatInt(value, 10))
	case float64, bool:
		return parse(target, fmt.Sprint(value))
	}
	return fmt.Errorf("%T does not fit %s", value, target.Type())
}

// parse goes through text so that strconv refuses whatever would not fit.
func parse(target reflect.Value, text string) (err error) {
	var parsed any
	unmarshaler, unmarshals := target.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case target.Type() == reflect.TypeFor[time.Time]():
		if parsed, err = time.Parse(time.DateOnly, text); err != nil {
			parsed, err = time.Parse(time.DateTime, text)
		}
	case unmarshals:
		return unmarshaler.UnmarshalText([]byte(text))
	case target.Kind() == reflect.String:
		parsed = text
	case target.Kind() == reflect.Bool:
		parsed, err = strconv.ParseBool(text)
	case target.CanInt():
		parsed, err = strconv.ParseInt(text, 10, target.Type().Bits())
	case target.CanUint():
		parsed, err = strconv.ParseUint(text, 10, target.Type().Bits())
	case target.CanFloat():
		parsed, err = strconv.ParseFloat(text, target.Type().Bits())
	}
	if parsed == nil || err != nil {
		return fmt.Errorf("%q does not fit %s", text, target.Type())
	}
	target.Set(reflect.ValueOf(parsed).Convert(target.Type()))
	return nil
}
