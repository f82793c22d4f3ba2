package main

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLine = 64 << 10

// decodeLines decodes standard input, one ID a line, in constant memory.
func (d *decoder) decodeLines() error {
	raw := bufio.NewReaderSize(flushFirst{d.console}, bufferSize)
	in := bufio.NewReaderSize(transform.NewReader(raw, utf.BOMOverride(transform.Nop)), maxLine+len("\r\n"))
	for number, skipping := 1, false; ; {
		line, more, err := in.ReadLine()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case skipping:
		case len(line) > maxLine:
			d.reject("line", number, errors.New("longer than 64 KiB; put one ID on each line"))
		default:
			if text := strings.TrimFunc(string(line), isPadding); text != "" {
				if err := d.decode("line", number, text); err != nil {
					return err
				}
			}
		}
		if skipping = more; !more {
			number++
		}
	}
}

// flushFirst reads standard input, and shows the answers so far before it waits for more.
type flushFirst struct{ console }

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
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
