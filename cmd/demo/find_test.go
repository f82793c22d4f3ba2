package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFindReadsLogsCSVAndJSON(t *testing.T) {
	want := ok(t, "", "decode", "1270938032903553024", "1270938050037288960", "1270938032903553024")
	for _, name := range []string{"array.json", "export.csv", "gateway.log"} {
		path := filepath.Join("../../testdata/find", name)
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, ok(t, string(text), "decode", "-find"))
		assert.Equal(t, want+want, ok(t, "", "decode", path, string(text), "-find"))

		_, stderr, status := demo(string(text), "decode")
		assert.Contains(t, stderr, "use -find")
		assert.Equal(t, 1, status)
	}
}

func TestFindReadsTheFolderNamesOfADiscordExport(t *testing.T) {
	want := ok(t, "", "decode", "812345678901234567", "898765432109876543", "876543210987654321", "823456789012345678")
	assert.Equal(t, want, ok(t, "", "decode", "-find", "../../testdata/find/folders.txt"))
}

func TestFindTakesNothingFromHashes(t *testing.T) {
	var hashes strings.Builder
	for i := range 20_000 {
		sum := sha256.Sum256(fmt.Append(nil, i))
		fmt.Fprintf(&hashes, "%x %x %X\n", sum, sum[:20], sum[16:])
	}
	require.Regexp(t, `[a-f]\d{15,19}[a-f]`, hashes.String())
	stdout, _, status := demo(hashes.String(), "decode", "-find")
	assert.Empty(t, stdout)
	assert.Equal(t, 1, status)
}

// find runs decode -find on text with sample for each #, and checks that it does not matter how that arrives.
func find(t *testing.T, text string) (stdout, stderr string, status int) {
	text = strings.ReplaceAll(text, "#", sample)
	stdout, stderr, status = demo(text, "decode", "-find")
	var out, errs strings.Builder
	run([]string{"decode", "-find"}, iotest.OneByteReader(strings.NewReader(text)), &out, &errs)
	require.Equal(t, stdout+stderr, out.String()+errs.String())
	return stdout, stderr, status
}

func TestFindTakesWholeNumbersWhateverTheirLabel(t *testing.T) {
	pad := strings.Repeat("lorem ", 20)
	for _, text := range []string{
		"#", "id=#.", "(#)", "5,#,6", "req-#", "a.#.log", "“#”", "消息#已发送", `"line\n#"`, "\x1b[1;35m#\x1b[0m", "\xff#\x00", "- #",
		"消息-#", "ids=5%2C#", `\u003c#`, `\u0022#`, "LIKE '%#%'",
		`"x#"`, "msg_#", "id#", "é#", "#_1.jpg", "#L", "#n", "#failed", "#.0", "#.00,5",
		"c#", "F#", "db#", "feed#", "#a.png", "c#b", "-c#", "messages%2Fc#", `messages\u002fc#`, `messages\c#\`,
	} {
		for _, text := range []string{text, pad + text + " " + pad} {
			stdout, stderr, _ := find(t, text)
			assert.Equal(t, decoded, stdout+stderr, "%q", text)
		}
	}
	assert.Equal(t, ok(t, "", "decode", "1270938032903553024"), ok(t, "%221270938032903553024%22", "decode", "-find"))
	for _, text := range []string{
		"", "12345678901234", "#0000", "9f#e0", "9f#", "#e0", "1c#", "c#a1", "#e+5", "#E-5", "%2C9f#", "0.#", "#.5", "#.05", "-#", "x=-#", "0x#", "0xff#",
		strings.Repeat("#", 9), "a1b2-3e15-c3", "1e+19", "21.5e+15", "1.5e+150", "1,100,200,300,400,500,600", "1,000,000",
	} {
		stdout, stderr, status := find(t, pad+text+" "+pad)
		assert.Equal(t, "demo: found no ID: no whole number has 15 to 19 digits\n", stdout+stderr, "%q", text)
		assert.Equal(t, 1, status)
	}
	_, stderr, status := demo("", "decode", "-find", "gatewya.log")
	assert.Contains(t, stderr, "is no file: open gatewya.log")
	assert.Equal(t, 1, status)
}

func TestFindReportsWhatIsLostAndGoesOn(t *testing.T) {
	for _, number := range []string{
		"1.27094E+18", "1,27E+18", "1E+18", "1.270938032903553e18", "9.06424E+15", "1.26880123457E+018",
		"1,270,938,032,903,550,000", "1.270.938.032.903.550.000", "1\u202f270\u202f938\u202f032\u202f903\u202f550\u202f000",
	} {
		stdout, stderr, status := find(t, strings.Repeat("a line\r\n", 1000)+"#;"+number+";x\r#")
		assert.Equal(t, decoded+decoded, stdout)
		assert.Contains(t, stderr, "line 1001: "+number+": a spreadsheet has rounded")
		assert.Equal(t, 1, status)
		_, stderr, _ = demo("", "decode", number)
		assert.Contains(t, stderr, "a spreadsheet has rounded")
	}
	_, stderr, _ := find(t, "#\n9999999999999999999")
	assert.Regexp(t, "line 2: .*does not fit 63 bits", stderr)
}

func TestFindNeedsNoMoreMemoryForALongLine(t *testing.T) {
	part := strings.Repeat("7", 70_000) + " " + sample + " "
	var parts []io.Reader
	for range 300 {
		parts = append(parts, strings.NewReader(part))
	}
	var out strings.Builder
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.Zero(t, run([]string{"decode", "-find"}, io.MultiReader(parts...), &out, io.Discard))
	runtime.ReadMemStats(&after)
	assert.Equal(t, strings.Repeat(decoded, 300), out.String())
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

func BenchmarkFind(b *testing.B) {
	var log strings.Builder
	for rng := rand.New(rand.NewPCG(1, 2)); log.Len() < 10<<20; {
		fmt.Fprintf(&log, "time=2027-01-02T11:%02d:%02d.%03dZ level=INFO msg=stored id=%d trace=%x took=%dms\n",
			rng.IntN(60), rng.IntN(60), rng.IntN(1000), 1<<60+rng.Int64N(1<<59), rng.Uint64(), rng.IntN(500))
	}
	for _, copies := range []int{10, 100} {
		b.Run(fmt.Sprintf("size=%dMB", 10*copies), func(b *testing.B) {
			b.SetBytes(int64(copies * log.Len()))
			for b.Loop() {
				parts := make([]io.Reader, copies)
				for i := range parts {
					parts[i] = strings.NewReader(log.String())
				}
				require.Zero(b, run([]string{"decode", "-find"}, io.MultiReader(parts...), io.Discard, os.Stderr))
			}
		})
	}
}
