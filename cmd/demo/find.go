package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode"
	"unicode/utf8"
)

const (
	minDigits, maxDigits = 15, 19
	// margin is more than is ever looked at on either side of the start of a run of digits.
	margin = 32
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
			if !isDigit(buf[i]) {
				continue
			}
			start := i
			for i < len(buf) && isDigit(buf[i]) {
				i++
			}
			before, run, after := buf[max(start-margin, 0):start], buf[start:i], buf[i:]
			if skip := escapeDigits(before, run); skip > 0 {
				before, run = nil, run[skip:]
			}
			if minDigits <= len(run) && len(run) <= maxDigits && !continues(before) && !goesOn(after) {
				if err := d.decode(place, lineOf(start), string(run)); err != nil {
					return err
				}
			} else if number := rounded(before, run, after); number != "" {
				d.reject(place, lineOf(start), fmt.Errorf("%s: %s", number, roundedHint))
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

// inWord leaves out the scripts that have no case, most of which put no spaces between words.
func inWord(r rune) bool {
	return r == '_' || unicode.IsDigit(r) || unicode.IsUpper(r) || unicode.IsLower(r)
}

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

// escape matches what ends in a letter and is not a word: the other escapes, and a terminal's colour.
var escape = regexp.MustCompile(`(\\[nrt]|\\u[[:xdigit:]]{3}[A-Fa-f]|%[[:xdigit:]][A-Fa-f]|\[[0-9;]*m)$`)

// continues reports whether digits after this text would be part of a word, a fraction or a negative number.
func continues(text []byte) bool {
	last, size := utf8.DecodeLastRune(text)
	previous, _ := utf8.DecodeLastRune(text[:len(text)-size])
	switch last {
	case '.':
		return unicode.IsDigit(previous)
	case '-':
		return !inWord(previous) && !unicode.IsLetter(previous)
	}
	return inWord(last) && !escape.Match(text)
}

// goesOn reports whether this text after digits makes them part of a word or a fraction.
func goesOn(text []byte) bool {
	next, _ := utf8.DecodeRune(text)
	return inWord(next) || next == '.' && len(text) > 1 && isDigit(text[1])
}

var mantissa = regexp.MustCompile(`\d([.,]\d+[eE]\+?|[eE]\+)$`)

// rounded returns the number whose exponent is run, if that is an ID as a spreadsheet leaves it.
func rounded(before, run, after []byte) string {
	if len(run) != 2 || run[0] != '1' || run[1] < '4' || run[1] > '8' || len(before) == 0 {
		return ""
	}
	if last := before[len(before)-1]; last != '+' && last != 'e' && last != 'E' || goesOn(after) { // spares most numbers the pattern
		return ""
	}
	at := mantissa.FindIndex(before)
	if at == nil || continues(before[:at[0]]) {
		return ""
	}
	return string(before[at[0]:]) + string(run)
}
