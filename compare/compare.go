// Package compare measures snowguid against other ID schemes. The tables [UUIDSchemes] and [Schemes] drive
//
//	go test -bench UUID ./compare   # size and speed beside UUIDs
//	go test -bench . ./compare      # every scheme, within a minute
//	go run ./compare/report         # tables and a chart
package compare

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Crowd is the number of goroutines in the contended measurements.
const Crowd = 64

// batch is how many IDs a scheme is asked for at a time.
const batch = 256

// A Work does an operation n times.
type Work func(n int) error

// A Scheme is one way to make IDs.
type Scheme struct {
	Name string
	// CeilingNS is the least time per ID that the format allows. It is set if asking for IDs flat out
	// can meet that limit. The time per ID then shows the limit, not the cost of a call.
	CeilingNS float64
	Note      string
	Generate  Work
	// Burst returns a Call that makes n IDs, one by one.
	Burst func(n int) Call
	// Forms is nil if an earlier scheme has the same IDs.
	Forms *Forms
}

// Forms measures a scheme's IDs as values.
type Forms struct {
	Name            string
	Size            func() (Size, error)
	Sample          func() (string, error) // the text of a real ID
	ToText, ToValue Work
}

// Size is the bytes that a real ID takes, and whether successive IDs sort in binary.
type Size struct {
	Binary int  `json:"binary"`
	Text   int  `json:"text"`
	JSON   int  `json:"json"`
	Sorts  bool `json:"sorts_by_time"`
}

// A codec is a library's own conversions of its ID type.
type codec[T any] struct {
	name   string
	binary func(T) []byte
	text   func(T) string
	parse  func(string) (T, error)
}

// entry completes s from a function that fills a slice with new IDs, and a codec or nil.
func entry[T any](s Scheme, fill func([]T) error, c *codec[T]) Scheme {
	s.Generate = func(n int) error {
		for ids := make([]T, min(n, batch)); n > 0; n -= batch {
			if err := fill(ids[:min(n, batch)]); err != nil {
				return err
			}
		}
		return nil
	}
	s.Burst = func(n int) Call { return burst(fill, n) }
	if c != nil {
		s.Forms = c.forms(fill)
	}
	return s
}

func (c *codec[T]) forms(fill func([]T) error) *Forms {
	var ids [16]T
	var texts [16]string
	sample := sync.OnceValue(func() (err error) {
		for i := 0; i < len(ids) && err == nil; i++ {
			time.Sleep(time.Millisecond)
			if err = fill(ids[i : i+1]); err == nil {
				texts[i] = c.text(ids[i])
			}
		}
		return err
	})
	size := func() (Size, error) {
		if err := sample(); err != nil {
			return Size{}, err
		}
		if back, err := c.parse(texts[0]); err != nil || !bytes.Equal(c.binary(back), c.binary(ids[0])) {
			return Size{}, errors.Join(fmt.Errorf("%s: %s does not parse back", c.name, texts[0]), err)
		}
		encoded, err := json.Marshal(ids[0])
		sorts := slices.IsSortedFunc(ids[:], func(a, b T) int { return bytes.Compare(c.binary(a), c.binary(b)) })
		return Size{len(c.binary(ids[0])), len(texts[0]), len(encoded), sorts}, err
	}
	toText := func(n int) error {
		err := sample()
		for i := 0; i < n && err == nil; i++ {
			texts[i%len(ids)] = c.text(ids[i%len(ids)])
		}
		return err
	}
	toValue := func(n int) error {
		err := sample()
		for i := 0; i < n && err == nil; i++ {
			ids[i%len(ids)], err = c.parse(texts[i%len(ids)])
		}
		return err
	}
	first := func() (string, error) {
		err := sample()
		return texts[0], err
	}
	return &Forms{c.name, size, first, toText, toValue}
}

// Among returns w with its operations divided among goroutines.
func (w Work) Among(goroutines int) Work {
	return func(n int) error {
		errs := make([]error, goroutines)
		var wg sync.WaitGroup
		for i := range errs {
			wg.Go(func() { errs[i] = w((n + i) / goroutines) })
		}
		wg.Wait()
		return errors.Join(errs...)
	}
}
