package guid_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bwmarrin/snowflake"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

func TestGoldenFormsAndShards(t *testing.T) {
	for _, row := range records(t, "forms.csv") {
		id := guid.ID(number(t, row[0]))
		got := []string{id.String(), id.Hex(), id.Base32()}
		for _, n := range []int{2, 16, 1000, math.MaxInt32} {
			got = append(got, fmt.Sprint(id.Shard(n)))
		}
		assert.Equal(t, row, got)
	}
}

func TestShardIsEvenAndStable(t *testing.T) {
	const ids, shards = 32_000, 16
	var counts [shards]int
	for i := range ids {
		id := compose(t, guid.Standard(), time.Duration(i)*ms, 1, 0) // each tick starts at 0: id % 16 is always 0
		shard := id.Shard(shards)
		counts[shard]++
		require.Contains(t, []int{shard, shards}, id.Shard(shards+1))
	}
	for _, count := range counts {
		assert.InEpsilon(t, ids/shards, count, 0.1)
	}
	assert.Positive(t, guid.ID(1).Shard(math.MaxInt))
	assert.Panics(t, func() { guid.ID(1).Shard(0) })
}

// A form is a way to write an ID and read it back.
type form struct {
	write func(guid.ID) string
	read  func(string) (guid.ID, error)
	sorts bool
	bad   []string
}

// viaBytes adapts a pair of marshalling methods. A failed read gives 0 if it left the receiver alone.
func viaBytes(marshal func(guid.ID) ([]byte, error), unmarshal func(*guid.ID, []byte) error, sorts bool, bad ...string) form {
	return form{
		func(id guid.ID) string {
			b, err := marshal(id)
			if err != nil {
				panic(err)
			}
			return string(b)
		},
		func(s string) (guid.ID, error) {
			id := guid.ID(42)
			if err := unmarshal(&id, []byte(s)); err != nil {
				return id - 42, err
			}
			return id, nil
		},
		sorts, bad,
	}
}

var (
	badDecimals = []string{"+1", "1.0", "1e3", "0x10", "1_000", " 1", "1\n", "９", "9223372036854775808", "18446744073709551617"}
	forms       = map[string]form{
		"decimal": {guid.ID.String, guid.Parse, false, badDecimals},
		"hex":     {guid.ID.Hex, guid.ParseHex, true, []string{"ff", "8000000000000000", "000000000000000g", "-000000000000001", "00000000000000000"}},
		"base32":  {guid.ID.Base32, guid.ParseBase32, true, []string{"Z", "8000000000000", "G000000000001", "000000000000U", "000000000000\xff"}},
		"text":    viaBytes(guid.ID.MarshalText, (*guid.ID).UnmarshalText, false, badDecimals...),
		"base58":  {guid.ID.Base58, guid.ParseBase58, false, []string{"0", "l", "O2", "2I", "npL6MjP8Qfd", "1npL6MjP8Qfd", "2222222222l", "2l222222222", "ZZZZZZZZZZZ", "211111111111", "2 "}},
		"bytes":   {bytesOf, func(s string) (guid.ID, error) { return guid.FromBytes([]byte(s)) }, true, []string{"1234567", "123456789", "\x801234567"}},
		"binary":  viaBytes(guid.ID.MarshalBinary, (*guid.ID).UnmarshalBinary, false, append(badDecimals, "\x801234567")...),
		"json": viaBytes(marshalJSON, (*guid.ID).UnmarshalJSON, false,
			`""`, `"`, `"1`, `"null"`, `1.0`, `1e3`, `"-1"`, `true`, `[1]`, `"\u003a"`, `"\u003"`, `"1\n"`, `\u0031`),
	}
)

func marshalJSON(id guid.ID) ([]byte, error) { return json.Marshal(id) }

func bytesOf(id guid.ID) string {
	b := id.Bytes()
	return string(b[:])
}

func TestBinaryIsDecimalAndStillReadsStoredBytes(t *testing.T) {
	for _, row := range records(t, "forms.csv") {
		id := guid.ID(number(t, row[0]))
		assert.Equal(t, row[0], forms["binary"].write(id))
		appended, err := id.AppendBinary([]byte("k:"))
		require.NoError(t, err)
		assert.Equal(t, "k:"+row[0], string(appended))

		stored, err := hex.DecodeString(row[1])
		require.NoError(t, err)
		assert.Equal(t, string(stored), bytesOf(id))
		var read, scanned guid.ID
		require.NoError(t, errors.Join(read.UnmarshalBinary(stored), scanned.ScanRedis(string(stored))))
		assert.Equal(t, []guid.ID{id, id}, []guid.ID{read, scanned})
	}
	id, err := forms["binary"].read("12345678")
	require.NoError(t, err)
	assert.EqualValues(t, 12345678, id)
}

func TestEightCharactersOfTextAreNoID(t *testing.T) {
	for _, text := range []string{"1.23E+18", "disabled", "-1234567", "1234567\n", "123456\r\n", " 1234567", `"123456"`, "~~~~~~~~"} {
		id := guid.ID(42)
		for _, err := range []error{id.UnmarshalBinary([]byte(text)), id.ScanRedis(text)} {
			require.ErrorIs(t, err, guid.ErrInvalidID, text)
			require.ErrorContains(t, err, "FromBytes")
		}
		assert.EqualValues(t, 42, id)
	}
}

func TestStoredBytesThatAreAlmostTextStillRead(t *testing.T) {
	stored := []string{"disable\x00", "disable\x7f", "dis\x1fbled", "dis\xffbled"}
	for first := range byte(0x20) { // every ID below 2^61
		stored = append(stored, string(first)+"isabled")
	}
	for _, data := range stored {
		id, err := forms["binary"].read(data)
		require.NoError(t, err)
		assert.Equal(t, data, bytesOf(id))
	}
}

func TestParamIsDecimalOrEmpty(t *testing.T) {
	id := guid.ID(42)
	for _, param := range append(badDecimals, "-5") {
		require.ErrorIs(t, id.UnmarshalParam(param), guid.ErrInvalidID, param)
	}
	assert.EqualValues(t, 42, id)
	for param, want := range map[string]guid.ID{"9223372036854775807": math.MaxInt64, "": 0} {
		id = 42
		require.NoError(t, id.UnmarshalParam(param))
		assert.Equal(t, want, id)
	}
}

func TestGraphQLWritesAStringAndReadsIntegersToo(t *testing.T) {
	const want = 1<<53 + 1
	for _, input := range []any{"9007199254740993", json.Number("9007199254740993"), int64(want)} {
		var id guid.ID
		require.NoError(t, id.UnmarshalGQL(input))
		for _, bad := range []any{nil, true, 5.0, -5, "-5", "", json.Number("1e3"), []any{"5"}} {
			require.ErrorIs(t, id.UnmarshalGQL(bad), guid.ErrInvalidID, bad)
		}
		var out strings.Builder
		id.MarshalGQL(&out)
		assert.Equal(t, `"9007199254740993"`, out.String())
	}
}

func TestBase58IsBwmarrins(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 8))
	for _, id := range []guid.ID{0, 57, 58, math.MaxInt64} {
		assert.Equal(t, snowflake.ID(id).Base58(), id.Base58())
	}
	for range 3000 {
		id := guid.ID(rng.Int64() >> rng.IntN(64))
		require.Equal(t, snowflake.ID(id).Base58(), id.Base58())
	}
}

func TestOtherSpellings(t *testing.T) {
	for name, spellings := range map[string][]string{
		"base32": {"0000000000111", "OoOO000000IlL", "o00000000011i"},
		"json":   {`"1057"`, `1057`, `"\u0031\u003057"`},
		"base58": {"je", "1111111111111je"},
	} {
		for _, text := range spellings {
			id, err := forms[name].read(text)
			require.NoError(t, err)
			assert.EqualValues(t, 1057, id, text)
		}
	}
}

// agreesWithStrconv checks each reader of decimal text on one input.
func agreesWithStrconv(t *testing.T, text string) {
	want, wantErr := strconv.ParseUint(text, 10, 63)
	for _, name := range []string{"decimal", "text"} {
		id, err := forms[name].read(text)
		if wantErr != nil {
			require.ErrorIs(t, err, guid.ErrInvalidID, "%q", text)
			require.Zero(t, id)
		} else if err != nil || id != guid.ID(want) {
			require.Failf(t, "misread", "%q gave %d, %v", text, id, err)
		}
	}
}

func TestParseAgreesWithStrconv(t *testing.T) {
	for length := 1; length <= 21; length++ { // every byte in every place
		for place := range length {
			for c := range 256 {
				text := []byte("081234567909876543219"[:length])
				text[place] = byte(c)
				agreesWithStrconv(t, string(text))
			}
		}
	}
	rng := rand.New(rand.NewPCG(3, 3))
	for range 20_000 {
		zeros := strings.Repeat("0", rng.IntN(3)*rng.IntN(9))
		agreesWithStrconv(t, zeros+strconv.FormatUint(rng.Uint64()>>rng.IntN(64), 10))
		agreesWithStrconv(t, zeros+strconv.FormatUint(math.MaxInt64-50+rng.Uint64N(100), 10))
	}
}

func TestFormsRoundTripAndSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for name, f := range forms {
		for range 3000 {
			id, other := guid.ID(rng.Int64()>>rng.IntN(64)), guid.ID(rng.Int64()>>rng.IntN(64))
			spellings := []string{f.write(id)}
			if name != "bytes" && name != "base58" {
				spellings = append(spellings, strings.ToLower(f.write(id)), strings.ToUpper(f.write(id)))
			}
			for _, text := range spellings {
				got, err := f.read(text)
				require.NoError(t, err)
				require.Equal(t, id, got, name)
			}
			if f.sorts {
				require.Equal(t, id < other, f.write(id) < f.write(other), name)
			}
		}
	}
}

func TestFormsRefuseBadInputAndChangeNothing(t *testing.T) {
	for name, f := range forms {
		for _, text := range append([]string{"", "-1", strings.Repeat("9", 1<<20)}, f.bad...) {
			id, err := f.read(text)
			require.ErrorIs(t, err, guid.ErrInvalidID, "%s: %.40q", name, text)
			assert.Zero(t, id)
			assert.Less(t, len(err.Error()), 120)
		}
	}
}

func TestNegativeIDsAreNotWritten(t *testing.T) {
	id := guid.ID(-1)
	for _, marshal := range []func() ([]byte, error){id.MarshalText, id.MarshalBinary, func() ([]byte, error) { return marshalJSON(id) }} {
		_, err := marshal()
		require.ErrorIs(t, err, guid.ErrInvalidID)
	}
	_, err := id.Value()
	require.ErrorIs(t, err, guid.ErrInvalidID)
}

func TestJSONKeepsEveryDigit(t *testing.T) {
	type message struct {
		ID, Kept guid.ID
		Parent   *guid.ID
		Seen     map[guid.ID]guid.ID
	}
	m := message{Kept: 7}
	require.NoError(t, json.Unmarshal([]byte(`{"ID":9007199254740993,"Kept":null,"Parent":null,"Seen":{"1":"2"}}`), &m))
	text, err := json.Marshal(m)
	require.NoError(t, err)
	assert.JSONEq(t, `{"ID":"9007199254740993","Kept":"7","Parent":null,"Seen":{"1":"2"}}`, string(text))
}

func TestScanTakesWhatDriversReturn(t *testing.T) {
	var id guid.ID
	for i, err := range []error{id.Scan(int64(7)), id.Scan(int32(7)), id.Scan(uint64(7)), id.Scan("7"), id.Scan([]byte("7"))} {
		require.NoError(t, err, i)
	}
	for i, err := range []error{id.Scan(int64(-1)), id.Scan(uint64(1 << 63)), id.Scan(8.0), id.Scan("x"), id.Scan(t0), id.Scan(nil)} {
		require.ErrorIs(t, err, guid.ErrInvalidID, i)
	}
	require.ErrorContains(t, id.Scan(nil), "*guid.ID")
	value, err := id.Value()
	require.NoError(t, err)
	assert.Equal(t, int64(7), value)

	require.NoError(t, id.Scan(uint64(math.MaxInt64)))
	assert.Equal(t, guid.ID(math.MaxInt64), id)
}

func TestValueOperationsDoNotAllocate(t *testing.T) {
	l, id := guid.Standard(), guid.ID(1541815603606036480)
	decimal, hex, base32, base58, escaped := id.String(), id.Hex(), id.Base32(), id.Base58(), []byte(`"\u00311"`)
	text, quoted, binary := []byte(decimal), []byte(`"`+decimal+`"`), []byte(bytesOf(id))
	buf := make([]byte, 0, 32)
	var err error
	for name, f := range map[string]func(){
		"AppendText":      func() { _, err = id.AppendText(buf) },
		"AppendBinary":    func() { _, err = id.AppendBinary(buf) },
		"Parse":           func() { id, err = guid.Parse(decimal) },
		"ParseHex":        func() { id, err = guid.ParseHex(hex) },
		"ParseBase32":     func() { id, err = guid.ParseBase32(base32) },
		"UnmarshalText":   func() { err = id.UnmarshalText(text) },
		"UnmarshalJSON":   func() { err = id.UnmarshalJSON(quoted) },
		"UnmarshalBinary": func() { err = id.UnmarshalBinary(binary) },
		"ParseBase58":     func() { id, err = guid.ParseBase58(base58) },
		"FromBytes":       func() { id, err = guid.FromBytes(binary) },
		"escaped JSON":    func() { err = id.UnmarshalJSON(escaped) },
		"ScanRedis":       func() { err = id.ScanRedis(decimal) },
		"Decode":          func() { _, err = l.Decode(id) },
		"Compose":         func() { _, err = l.Compose(guid.Parts{Time: t0}) },
		"MinID":           func() { id = l.MinID(t0) },
		"Shard":           func() { id += guid.ID(id.Shard(1000)) },
	} {
		assert.Zero(t, testing.AllocsPerRun(100, f), name)
		require.NoError(t, err)
	}
}

// fuzzForm checks a parser against math/big. digits rewrites the input as big.Int's digits of base.
func fuzzForm(f *testing.F, name string, base int, digits func(string) string) {
	f.Helper()
	form := forms[name]
	for _, seed := range append([]string{form.write(0), form.write(math.MaxInt64)}, form.bad...) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, err := form.read(text)
		if err != nil {
			require.ErrorIs(t, err, guid.ErrInvalidID)
			require.Zero(t, id)
			return
		}
		want, ok := new(big.Int).SetString(digits(text), base)
		require.True(t, ok)
		require.Equal(t, want.String(), id.String())
		require.GreaterOrEqual(t, id, guid.ID(0))
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range append(badDecimals, "0", "9223372036854775807") {
		f.Add(seed)
	}
	f.Fuzz(agreesWithStrconv)
}

func FuzzParseHex(f *testing.F) { fuzzForm(f, "hex", 16, strings.Clone) }

func FuzzParseBase32(f *testing.F) {
	fuzzForm(f, "base32", 32, func(s string) string {
		return strings.Map(func(r rune) rune {
			return rune("?0123456789abcdefghijklmnopqrstuv"[1+strings.IndexRune("0123456789ABCDEFGHJKMNPQRSTVWXYZ", r)])
		}, strings.NewReplacer("O", "0", "I", "1", "L", "1").Replace(strings.ToUpper(s)))
	})
}

func FuzzUnmarshalJSON(f *testing.F) {
	fuzzForm(f, "json", 10, strings.NewReplacer(`"`, "", "null", "42", `\u003`, "").Replace)
}

func FuzzParseBase58(f *testing.F) {
	fuzzForm(f, "base58", 58, func(s string) string {
		return strings.Map(func(r rune) rune {
			return rune("?0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUV"[1+strings.IndexRune("123456789abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ", r)])
		}, s)
	})
}

func FuzzFromBytes(f *testing.F) {
	fuzzForm(f, "bytes", 16, func(s string) string { return fmt.Sprintf("%x", s) })
}
