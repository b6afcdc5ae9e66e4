package main

import (
	"errors"
	"strings"
)

// parseOrders returns the categories by column that the values of --order give.
func parseOrders(values []string) (map[string][]string, error) {
	orders := map[string][]string{}
	for _, value := range values {
		column, categories, err := parseOrder(value)
		if err != nil {
			return nil, usagef("--order %q: %v", value, err)
		}
		if _, isDuplicate := orders[column]; isDuplicate {
			return nil, usagef("--order is given twice for column %q", column)
		}
		orders[column] = categories
	}
	return orders, nil
}

// parseOrder reads COLUMN=A,B,C. The column ends at the first equals sign, and each category at a
// comma. A backslash makes the next character literal.
func parseOrder(text string) (column string, categories []string, err error) {
	var tokens []string
	var token strings.Builder
	separator := byte('=')
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case separator:
			tokens, separator = append(tokens, token.String()), ','
			token.Reset()
		case '\\':
			if i++; i == len(text) {
				return "", nil, errors.New("it ends in a backslash; write two for a literal one")
			}
			fallthrough
		default:
			token.WriteByte(text[i])
		}
	}
	if tokens == nil {
		return "", nil, errors.New("expected a column and its categories in ascending order, as in grade=A,B,C")
	}
	return tokens[0], append(tokens[1:], token.String()), nil
}
