package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/cli"
)

const (
	sample  = "9064240476324302"
	decoded = sample + " 2017-06-21T09:10:38.585Z worker=0 sequence=462\n"
)

const childEnv = "SNOWGUID_RUN_DEMO"

// TestMain keeps the default store out of the real home, and lets tests run the demo as a process.
func TestMain(m *testing.M) {
	if os.Getenv(childEnv) != "" {
		main()
	}
	home, err := os.MkdirTemp("", "demo")
	for _, name := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		err = errors.Join(err, os.Setenv(name, home))
	}
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	m.Run()
}

func demo(stdin string, args ...string) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	status = run(args, strings.NewReader(stdin), &out, &errs)
	return out.String(), errs.String(), status
}

// ok runs the demo and expects it to succeed.
func ok(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	stdout, stderr, status := demo(stdin, args...)
	require.Zero(t, status, stderr)
	return stdout
}

func TestPrintsTenIncreasingIDsByDefault(t *testing.T) {
	var ids []guid.ID
	for line := range strings.Lines(ok(t, "")) {
		id, err := guid.Parse(strings.TrimSuffix(line, "\n"))
		require.NoError(t, err)
		ids = append(ids, id)
	}
	assert.Len(t, ids, 10)
	assert.IsIncreasing(t, ids)
	assert.Empty(t, ok(t, "", "-n", "0"))
}

func TestDecodeReadsWhatTheDemoPrints(t *testing.T) {
	for _, layout := range append(cli.Presets, "epoch=2020-01-01T00:00:00Z tick=2ms bits=time:40,sequence:9,worker:5") {
		worker := "19"
		if layout == "mastodon" {
			worker = "0"
		}
		for format := range encoders {
			ids := ok(t, "", "-n", "300", "-worker", worker, "-layout", layout, "-format", format)
			out := ok(t, ids, "decode", "-layout", layout, "-format", format)
			assert.Equal(t, 300, strings.Count(out, " worker="+worker+" "), "%s, %s", layout, format)
		}
	}
	assert.Equal(t, 9000, strings.Count(ok(t, ok(t, "", "-n", "9000", "-format", "json"), "decode"), "\n"))
}

func TestDecodeArguments(t *testing.T) {
	assert.Equal(t, "101767036616676231 2019-03-17T16:55:45.249Z worker=0 sequence=37767\n",
		ok(t, "", "decode", "-layout", "mastodon", "101767036616676231"))
	assert.Equal(t, decoded+decoded, ok(t, "ignored", "decode", sample, sample))
	assert.Equal(t, ok(t, "", "decode", "-json", sample, sample), ok(t, "", "decode", sample, "-json", sample), "flags may follow IDs")
	assert.JSONEq(t, `{"id":"954882849223929859","time":"2020-05-22T15:42:14.304Z","worker":431,"sequence":3}`,
		ok(t, "", "decode", "-json", "-layout", "NSQ", "-format", "hex", "0d406ce4661af003"))
}

func TestDecodeReadsIDsAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.Repeat(sample+"\r\n", 2))
		require.NoError(t, err)
		return text
	}
	for _, input := range []string{
		"#\n#", "#\r\n#\r\n", "#\r#\r", "#\n\"\"\n#", "\n\n#\n \t\n#\n\n", "  #\t\n\u00a0#\u200b\n", "\ufeff#\n\ufeff#\n",
		"\"#\"\n' # '\n", "“#”\n‘#’\n", "=\"#\"\n'#\n", "\"#\",\n,,\n#;;\n",
	} {
		assert.Equal(t, decoded+decoded, ok(t, strings.ReplaceAll(input, "#", sample), "decode"), "%q", input)
	}
	assert.Equal(t, decoded+decoded, ok(t, utf16(unicode.LittleEndian), "decode"))
	assert.Equal(t, decoded+decoded, ok(t, utf16(unicode.BigEndian), "decode"))
}

func TestDecodeReportsABadLineAndGoesOn(t *testing.T) {
	for line, cause := range map[string]string{
		"id":                           `"id" is not a decimal integer; .* use -find`,
		"message_id":                   "use -find",
		sample + ",hello":              "use -find",
		"4zgTeZ7qeTC":                  "-format base58",
		"-5":                           "is negative",
		"1,234":                        "not a decimal integer",
		`"12`:                          "not a decimal integer",
		"9223372036854775808":          "does not fit 63 bits",
		"1.27E+18":                     "a spreadsheet has rounded",
		"1,27E+18":                     "a spreadsheet has rounded",
		"0d406ce4661af003":             "-format hex",
		"0TG3CWHK1NW03":                "-format base32",
		strings.Repeat("7", maxLine):   "does not fit 63 bits",
		strings.Repeat("7", maxLine+1): "longer than 64 KiB",
		strings.Repeat("7", 1<<20):     "longer than 64 KiB",
	} {
		stdout, stderr, status := demo(sample+"\r\n\r\n"+line+"\n"+sample+"\nx\n", "decode")
		assert.Equal(t, decoded+decoded, stdout)
		assert.Regexp(t, `^demo: line 3: .*`+cause+`.*\ndemo: line 5: .*\ndemo: 2 could not be decoded\n$`, stderr)
		assert.Equal(t, 1, status)
	}
	_, stderr, status := demo("", "decode", "-layout", "jssafe", "1", "1541815603606036480")
	assert.Contains(t, stderr, "argument 2: guid: invalid ID: 1541815603606036480 does not fit the layout's 53 bits")
	assert.Equal(t, 1, status)
}

func TestDecodeAnswersBeforeItsInputEnds(t *testing.T) {
	for _, args := range [][]string{{"decode"}, {"decode", "-find"}} {
		stdin, typed := io.Pipe()
		screen, stdout := io.Pipe()
		status := make(chan int)
		go func() { status <- run(args, stdin, stdout, io.Discard) }()
		_, err := io.WriteString(typed, sample+"\n")
		require.NoError(t, err)
		line, err := bufio.NewReader(screen).ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, decoded, line)
		require.NoError(t, typed.Close())
		assert.Zero(t, <-status)
	}
}

func TestBounds(t *testing.T) {
	want := "1138126255816704000\n1138126260011008000\n"
	assert.Equal(t, want, ok(t, "", "bounds", "2026-01-01", "2026-01-01T01:00:01+01:00"))
	for _, args := range [][]string{
		{"2026-01-01 00:00", "2026-01-01 00:00:01"}, {"2026-01-01", "0:00", "2026-01-01", "00:00:01", "-layout", "standard"},
		{"2026-01-01 00:00:00 UTC", "2025-12-31 23:00:01 -0100"}, {"2026-01-01 02:00:00+02", "2026-01-01T00:00:01.000Z"},
	} {
		assert.Equal(t, want, ok(t, "", append([]string{"bounds"}, args...)...), args)
	}
	assert.Equal(t, "0\n9007199254740992\n", ok(t, "", "bounds", "-layout", "jssafe", "1999-01-01", "2999-01-01"))
}

func TestDriftShowsEachAnswer(t *testing.T) {
	assert.Regexp(t, `(?s)NextID +0s +-200ms .*behind by 200ms\nNext .*: \d+\nNext .*behind by 5s\nNextID +1s .*: \d+\n$`, ok(t, "", "drift"))
}

func TestUsage(t *testing.T) {
	for args, cause := range map[string]string{
		"-n -1": "-n", "-worker 1024": "outside 0..1023", "-layout x": "not one of discord,", "-format x": "choose from base32,",
		"-state x -redis y": "not both", "-state=": "is empty", "-redis=": "needs a URL",
		"-x": "not defined", "decoed": `"decoed"`, "decode -n 1": "not defined", "drift 1": "no arguments", "decode -find -format hex": "only decimal",
		"bounds 2026-01-01": "FROM and TO", "bounds 01/02/2026 2026-03-01": `"01/02/2026"`, "bounds 2026-02-01 2026-01-01": "later than",
	} {
		stdout, stderr, status := demo("", strings.Fields(args)...)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, cause)
		assert.Equal(t, 2, status, args)
	}
	_, stderr, status := demo("", "-h")
	assert.Contains(t, stderr, "Examples:")
	assert.Zero(t, status)
}

func TestFailedStreamIsAnError(t *testing.T) {
	broken := errors.New("disk full")
	reader, stdout := io.Pipe()
	require.NoError(t, reader.CloseWithError(broken))
	for _, args := range []string{"", "-n 1000000000000", "decode 1", "decode", "decode -find", "drift", "bounds 2026-01-01 2026-01-02"} {
		var stderr bytes.Buffer
		assert.Equal(t, 1, run(strings.Fields(args), strings.NewReader(sample), stdout, &stderr), args)
		assert.Contains(t, stderr.String(), "demo: disk full\n")
	}
	assert.Equal(t, 1, run([]string{"decode"}, iotest.ErrReader(broken), io.Discard, io.Discard))
}

func TestOneLayoutHasOneStoreHoweverItIsSpelt(t *testing.T) {
	assert.Equal(t, "twitter", cli.LayoutName(guid.Twitter()))
	l, err := guid.ParseLayout("epoch=2020-01-01T01:00:00+01:00 tick=2000us bits=time:40,worker:5,sequence:9")
	require.NoError(t, err)
	assert.Equal(t, "layout-da1c2b6b521d91dc", cli.LayoutName(l), "stores are named after it")
}
