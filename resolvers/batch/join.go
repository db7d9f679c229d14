package batch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// join groups rows by their keys. Keys are compared as text, so 1 and "1" are one key.
type join struct {
	field *schema.Field
	index map[string]int
	rows  [][]value.Value
	text  []byte
	// seen counts the rows, and lastRow holds for each key the number of its latest row, or 0.
	seen    int
	lastRow []int
}

func newJoin(field *schema.Field, keys []value.Value) *join {
	j := &join{field: field, index: make(map[string]int, len(keys)), rows: make([][]value.Value, len(keys)), lastRow: make([]int, len(keys))}
	for i, key := range keys {
		j.index[key.Text()] = i
	}
	return j
}

// add takes one page of rows. Null is a page with none.
func (j *join) add(page value.Value, env expr.Env) error {
	if err := page.Err(); err != nil {
		return err
	}
	if kind := page.Kind(); kind != value.List && kind != value.Null {
		return fmt.Errorf("a batch needs a list of rows but got %s; `select` can pick the list", kind)
	}
	for _, row := range page.Items() {
		if row.IsNull() {
			continue
		}
		key, err := j.field.Batch.Match.Eval(row, env)
		if err != nil {
			return fmt.Errorf("match: %w", err)
		}
		if j.seen++; key.Kind() != value.List {
			j.addRow(row, key)
		}
		for _, one := range key.Items() {
			j.addRow(row, one)
		}
	}
	return nil
}

func (j *join) addRow(row, key value.Value) {
	j.text = key.AppendText(j.text[:0])
	if i, asked := j.index[string(j.text)]; asked && !key.IsNull() && j.lastRow[i] != j.seen {
		j.rows[i], j.lastRow[i] = append(j.rows[i], row), j.seen
	}
}

// mayLackRows reports whether a further page could change any key's value.
func (j *join) mayLackRows() bool {
	return j.field.Def.Type.Elem != nil || slices.Contains(j.lastRow, 0)
}

// items returns each key's value. cutShort, unless it is nil, fails those that a further page could change.
func (j *join) items(cutShort error) []value.Value {
	items, isList := make([]value.Value, len(j.rows)), j.field.Def.Type.Elem != nil
	for i, rows := range j.rows {
		switch {
		case cutShort != nil && (isList || rows == nil):
			items[i] = value.Fail(cutShort)
		case isList:
			items[i] = value.NewList(rows)
		default:
			items[i] = singleRow(rows)
		}
	}
	return items
}

// singleRow returns a key's row, for a field that is not a list. The same row twice is still one row.
func singleRow(rows []value.Value) value.Value {
	if len(rows) == 0 {
		return value.Value{}
	}
	for _, row := range rows[1:] {
		if row.String() != rows[0].String() {
			return value.Fail(resolvers.BadData(errors.New("the batch has differing rows for one key")))
		}
	}
	return rows[0]
}
