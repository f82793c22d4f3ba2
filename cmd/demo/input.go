package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLine = 64 << 10

// text turns a file, as people save it, into UTF-8 with LF line ends.
func (c console) text(r io.Reader) io.Reader {
	raw := bufio.NewReaderSize(flushFirst{r, c.out}, bufferSize)
	return &newlines{r: transform.NewReader(raw, utf.BOMOverride(transform.Nop))}
}

// decodeLines decodes standard input, one ID a line, in constant memory.
func (d *decoder) decodeLines() error {
	in := bufio.NewReaderSize(d.text(d.in), maxLine+1)
	for number, skipping := 1, false; ; {
		line, more, err := in.ReadLine()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case skipping:
		case len(line) > maxLine:
			d.reject("line", number, errors.New("longer than 64 KiB; "+findHint))
		default:
			if id := unwrap(string(line)); id != "" {
				if err := d.decode("line", number, id); err != nil {
					return err
				}
			}
		}
		if skipping = more; !more {
			number++
		}
	}
}

// flushFirst shows the answers so far before it waits for more.
type flushFirst struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}

// newlines turns CRLF, and the bare CR of a Mac spreadsheet, into LF.
type newlines struct {
	r        io.Reader
	previous byte
}

func (n *newlines) Read(p []byte) (int, error) {
	count, err := n.r.Read(p)
	if count > 0 && n.previous != '\r' && bytes.IndexByte(p[:count], '\r') < 0 { // the usual case, at a fraction of the cost
		return count, err
	}
	out, previous := p[:0], n.previous
	for _, c := range p[:count] {
		if c == '\r' {
			out = append(out, '\n')
		} else if c != '\n' || previous != '\r' {
			out = append(out, c)
		}
		previous = c
	}
	n.previous = previous
	return len(out), err
}

// isPadding includes separators, which lists and empty spreadsheet cells leave around an ID, and
// invisible characters such as the BOM of a second file.
func isPadding(r rune) bool {
	return unicode.IsSpace(r) || r == ',' || r == ';' || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
}

// The last two pairs are how spreadsheets keep a number as text.
var quotes = [][2]string{{`"`, `"`}, {`'`, `'`}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {`="`, `"`}, {`'`, ""}}

// unwrap removes padding and a pair of quotes from around an ID.
func unwrap(text string) string {
	if last := len(text) - 1; last >= 0 && unicode.IsDigit(rune(text[0])) && unicode.IsDigit(rune(text[last])) {
		return text // the usual case, at a fraction of the cost
	}
	text = strings.TrimFunc(text, isPadding)
	for _, pair := range quotes {
		if inner, ok := strings.CutPrefix(text, pair[0]); ok {
			if inner, ok := strings.CutSuffix(inner, pair[1]); ok {
				return strings.TrimFunc(inner, isPadding)
			}
		}
	}
	return text
}
