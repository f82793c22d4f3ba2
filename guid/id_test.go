package guid_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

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
		id := compose(t, guid.Standard(), time.Duration(i)*ms, 1, 0) // a quiet worker: id % 16 is always 0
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
		"base32":  {guid.ID.Base32, guid.ParseBase32, true, []string{"Z", "8000000000000", "G000000000001", "000000000000U", "000000000000O", "000000000000\xff"}},
		"text":    viaBytes(guid.ID.MarshalText, (*guid.ID).UnmarshalText, false, badDecimals...),
		"binary":  viaBytes(guid.ID.MarshalBinary, (*guid.ID).UnmarshalBinary, true, "1234567", "123456789", "\x801234567"),
		"json":    viaBytes(guid.ID.MarshalJSON, (*guid.ID).UnmarshalJSON, false, `""`, `"`, `"1`, `"null"`, `1.0`, `1e3`, `"-1"`, `true`, `[1]`),
	}
)

func TestFormsRoundTripAndSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for name, f := range forms {
		for range 3000 {
			id, other := guid.ID(rng.Int64()>>rng.IntN(64)), guid.ID(rng.Int64()>>rng.IntN(64))
			spellings := []string{f.write(id)}
			if name != "binary" {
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
	for _, marshal := range []func() ([]byte, error){id.MarshalText, id.MarshalBinary, id.MarshalJSON} {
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
	decimal, hex, base32 := id.String(), id.Hex(), id.Base32()
	text, quoted, binary := []byte(decimal), []byte(`"`+decimal+`"`), []byte(forms["binary"].write(id))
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

func FuzzParse(f *testing.F)    { fuzzForm(f, "decimal", 10, strings.Clone) }
func FuzzParseHex(f *testing.F) { fuzzForm(f, "hex", 16, strings.Clone) }

func FuzzParseBase32(f *testing.F) {
	fuzzForm(f, "base32", 32, func(s string) string {
		return strings.Map(func(r rune) rune {
			return rune("?0123456789abcdefghijklmnopqrstuv"[1+strings.IndexRune("0123456789ABCDEFGHJKMNPQRSTVWXYZ", r)])
		}, strings.ToUpper(s))
	})
}

func FuzzUnmarshalJSON(f *testing.F) {
	fuzzForm(f, "json", 10, strings.NewReplacer(`"`, "", "null", "42").Replace)
}

func FuzzUnmarshalBinary(f *testing.F) {
	fuzzForm(f, "binary", 16, func(s string) string { return fmt.Sprintf("%x", s) })
}
