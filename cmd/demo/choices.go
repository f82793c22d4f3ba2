package main

import (
	"errors"
	"flag"
	"maps"
	"slices"
	"strings"

	"github.com/snowguid/snowguid/guid"
)

var encoders = map[string]func(guid.ID, []byte) ([]byte, error){
	"decimal": guid.ID.AppendText,
	"hex":     func(id guid.ID, b []byte) ([]byte, error) { return append(b, id.Hex()...), nil },
	"base32":  func(id guid.ID, b []byte) ([]byte, error) { return append(b, id.Base32()...), nil },
	"base58":  func(id guid.ID, b []byte) ([]byte, error) { return append(b, id.Base58()...), nil },
	"json": func(id guid.ID, b []byte) ([]byte, error) {
		b, err := id.AppendText(append(b, '"'))
		return append(b, '"'), err
	},
}

var parsers = map[string]func(string) (guid.ID, error){
	"decimal": guid.Parse,
	"hex":     guid.ParseHex,
	"base32":  guid.ParseBase32,
	"base58":  guid.ParseBase58,
	"json":    guid.Parse, // decode strips quotes in every format
}

// A choice is a flag that picks an entry of a table by name.
type choice[T any] struct {
	table map[string]T
	name  string
	value T
}

func choiceFlag[T any](flags *flag.FlagSet, name string, table map[string]T, initial string) *choice[T] {
	c := &choice[T]{table, initial, table[initial]}
	flags.Var(c, name, "`NAME`: "+c.names())
	return c
}

func (c *choice[T]) names() string { return strings.Join(slices.Sorted(maps.Keys(c.table)), ", ") }

func (c *choice[T]) String() string { return c.name }

func (c *choice[T]) Set(name string) error {
	name = strings.ToLower(name)
	value, ok := c.table[name]
	if !ok {
		return errors.New("choose from " + c.names())
	}
	c.name, c.value = name, value
	return nil
}
