package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	minDigits, maxDigits = 15, 19
	// margin is how much is looked at on either side of the start of a run of digits.
	margin = 48
)

// find decodes each ID in any text, in constant memory. place names the text in messages.
func (d *decoder) find(place string, r io.Reader) error {
	in, buf := d.text(r), make([]byte, 0, bufferSize)
	line, counted := 1, 0 // the line that buf[counted] is on
	lineOf := func(i int) int {
		line, counted = line+bytes.Count(buf[counted:i], []byte{'\n'}), i
		return line
	}
	for from := 0; ; {
		n, err := in.Read(buf[len(buf):cap(buf)])
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		buf = buf[:len(buf)+n]
		// Runs that start before settled have all of their context. Whole lines do, so a pipe is answered at once.
		settled := len(buf)
		if !ended {
			settled = max(from, len(buf)-margin, from+bytes.LastIndexByte(buf[from:], '\n')+1)
		}
		for i := from; i < settled; i++ {
			if !isDigit(buf[i]) || i > 0 && isDigit(buf[i-1]) { // the rest of a run that the last read began
				continue
			}
			start := i
			for i < len(buf) && isDigit(buf[i]) {
				i++
			}
			before, run, after := buf[max(start-margin, 0):start], buf[start:i], buf[i:min(max(start+margin, i), len(buf))]
			if skip := escapeDigits(before, run); skip > 0 {
				before, run = nil, run[skip:]
			}
			if minDigits <= len(run) && len(run) <= maxDigits && !continues(before) && !goesOn(after) {
				if err := d.decode(place, lineOf(start), string(run)); err != nil {
					return err
				}
			} else if mayBeRounded(before, run) && !goesOn(after) {
				if number := rounded(buf[start-len(before) : i]); number != "" {
					d.reject(place, lineOf(start), fmt.Errorf("%s: %s", number, roundedHint))
				}
			}
		}
		if ended {
			return nil
		}
		keep := max(settled-margin, 0)
		lineOf(settled)
		buf, from, counted = buf[:copy(buf, buf[keep:])], settled-keep, settled-keep
	}
}

func isDigit(c byte) bool { return c-'0' < 10 }
func isHex(r rune) bool   { return '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'f' }

// escapeDigits returns how many digits at the start of run belong to an escape of JSON's or a URL's.
// After a % they do only if run is too long without that: SQL has patterns like '%ID%'.
func escapeDigits(before, run []byte) int {
	switch {
	case len(run) > maxDigits && bytes.HasSuffix(before, []byte("%")):
		return 2
	case len(run) > minDigits && bytes.HasSuffix(before, []byte(`\u`)):
		return 4
	}
	return 0
}

// continues reports whether digits after this text would be part of a hexadecimal number, a fraction
// or a negative number. Any other prefix is a label, as in msg_ or id.
//
// The letters a to f can be either. A hash mixes them with digits throughout, so they count as a label
// unless there are more digits among them: c812… is a labelled ID, and 1c812… is a hash.
func continues(text []byte) bool {
	rest := bytes.TrimRightFunc(text, isHex)
	last, size := utf8.DecodeLastRune(rest)
	previous, _ := utf8.DecodeLastRune(rest[:len(rest)-size])
	switch hex := text[len(rest):]; {
	case last == 'x' && previous == '0':
		return true
	case last == '%' && len(hex) >= 2: // the first two belong to a URL's escape
		return slices.ContainsFunc(hex[2:], isDigit)
	case len(hex) > 0:
		return slices.ContainsFunc(hex, isDigit) && !unicode.IsLetter(last)
	case last == '.':
		return unicode.IsDigit(previous)
	}
	return last == '-' && !unicode.IsLetter(previous) && !unicode.IsDigit(previous)
}

// goesOn reports whether this text after digits makes them part of a hexadecimal number, or gives
// them an exponent or a fraction that is not zero. It tells a hash from a label as continues does.
func goesOn(text []byte) bool {
	if fraction, ok := bytes.CutPrefix(text, []byte(".")); ok {
		fraction = bytes.TrimLeft(fraction, "0")
		return len(fraction) > 0 && isDigit(fraction[0])
	}
	if len(text) > 2 && text[0]|0x20 == 'e' && (text[1] == '+' || text[1] == '-') && isDigit(text[2]) {
		return true
	}
	rest := bytes.TrimLeftFunc(text, isHex)
	next, _ := utf8.DecodeRune(rest)
	return slices.ContainsFunc(text[:len(text)-len(rest)], isDigit) && !unicode.IsLetter(next)
}

// A spreadsheet keeps 15 digits, and writes them with an exponent, or in groups that end in zeros.
var roundedID = regexp.MustCompile(`\d(([.,]\d+[eE]\+?|[eE]\+)0?1[4-8]|([.,\pZ]\d{3}){5}[.,\pZ]000)$`)

// rounded returns the number that text ends in, if that is an ID as a spreadsheet leaves it.
func rounded(text []byte) string {
	if at := roundedID.FindIndex(text); at != nil && !continues(text[:at[0]]) {
		return string(text[at[0]:])
	}
	return ""
}

// mayBeRounded spares most numbers the pattern.
func mayBeRounded(before, run []byte) bool {
	return string(run) == "000" || len(run) <= 3 && run[0] <= '1' && len(before) > 0 && strings.ContainsRune("+eE", rune(before[len(before)-1]))
}
