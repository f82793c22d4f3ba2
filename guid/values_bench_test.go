package guid_test

// These benchmarks time what users do with an ID, beside bwmarrin/snowflake where it has the same.

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/bwmarrin/snowflake"

	"github.com/snowguid/snowguid/guid"
)

// benchOver times op on 1,024 random IDs, each first turned into op's input by prepare. Results are kept,
// so that a string is paid for even if op is inlined.
func benchOver[In, Out any](b *testing.B, name string, prepare func(int64) In, op func(In) (Out, error)) {
	b.Run(name, func(b *testing.B) {
		var in [1024]In
		var out [1024]Out
		rng := rand.New(rand.NewPCG(1, 2))
		for i := range in {
			in[i] = prepare(1<<60 + rng.Int64N(1<<61))
		}
		var err error
		for i := 0; b.Loop(); i++ {
			out[i&1023], err = op(in[i&1023])
			benchCheck(b, err)
		}
	})
}

func benchOurs(n int64) guid.ID        { return guid.ID(n) }
func benchTheirs(n int64) snowflake.ID { return snowflake.ID(n) }
func benchDecimal(n int64) string      { return benchOurs(n).String() }
func benchQuoted(n int64) []byte       { return []byte(`"` + benchDecimal(n) + `"`) }

func BenchmarkForms(b *testing.B) {
	benchOver(b, "op=String/lib=snowguid", benchOurs, func(id guid.ID) (string, error) { return id.String(), nil })
	benchOver(b, "op=String/lib=bwmarrin", benchTheirs, func(id snowflake.ID) (string, error) { return id.String(), nil })
	benchOver(b, "op=Parse/lib=snowguid", benchDecimal, guid.Parse)
	benchOver(b, "op=Parse/lib=bwmarrin", benchDecimal, snowflake.ParseString)
	benchOver(b, "op=Base32/lib=snowguid", benchOurs, func(id guid.ID) (string, error) { return id.Base32(), nil })
	benchOver(b, "op=Base32/lib=bwmarrin", benchTheirs, func(id snowflake.ID) (string, error) { return id.Base32(), nil })
	benchOver(b, "op=ParseBase32/lib=snowguid", func(n int64) string { return benchOurs(n).Base32() }, guid.ParseBase32)
	benchOver(b, "op=ParseBase32/lib=bwmarrin", func(n int64) []byte { return []byte(benchTheirs(n).Base32()) }, snowflake.ParseBase32)
	benchOver(b, "op=Base58/lib=snowguid", benchOurs, func(id guid.ID) (string, error) { return id.Base58(), nil })
	benchOver(b, "op=Base58/lib=bwmarrin", benchTheirs, func(id snowflake.ID) (string, error) { return id.Base58(), nil })
	benchOver(b, "op=ParseBase58/lib=snowguid", func(n int64) string { return benchOurs(n).Base58() }, guid.ParseBase58)
	benchOver(b, "op=ParseBase58/lib=bwmarrin", func(n int64) []byte { return []byte(benchTheirs(n).Base58()) }, snowflake.ParseBase58)
	benchOver(b, "op=MarshalText/lib=snowguid", benchOurs, guid.ID.MarshalText)
	benchOver(b, "op=UnmarshalJSON/lib=snowguid", benchQuoted, func(text []byte) (id guid.ID, err error) { return id, id.UnmarshalJSON(text) })
	benchOver(b, "op=UnmarshalJSON/lib=bwmarrin", benchQuoted, func(text []byte) (id snowflake.ID, err error) { return id, id.UnmarshalJSON(text) })
	benchStruct[guid.ID](b, "snowguid")
	benchStruct[snowflake.ID](b, "bwmarrin")
	benchOver(b, "op=Hex/lib=snowguid", benchOurs, func(id guid.ID) (string, error) { return id.Hex(), nil })
	benchOver(b, "op=ParseHex/lib=snowguid", func(n int64) string { return benchOurs(n).Hex() }, guid.ParseHex)
}

func benchStruct[T ~int64](b *testing.B, lib string) {
	type message struct{ ID, Conversation, Sender, ReplyTo T }
	benchOver(b, "op=json.Marshal/lib="+lib, func(n int64) *message { return &message{T(n), T(n + 1), T(n + 2), T(n + 3)} },
		func(m *message) ([]byte, error) { return json.Marshal(m) })
	benchOver(b, "op=json.Unmarshal/lib="+lib,
		func(n int64) []byte {
			return fmt.Appendf(nil, `{"ID":%[1]s,"Conversation":%[1]s,"Sender":%[1]s,"ReplyTo":%[1]s}`, benchQuoted(n))
		},
		func(text []byte) (m message, err error) { return m, json.Unmarshal(text, &m) })
}

func BenchmarkPage(b *testing.B) {
	for _, n := range []int{100, 1000, 10_000} {
		benchPage[guid.ID](b, n, "snowguid")
		benchPage[snowflake.ID](b, n, "bwmarrin")
	}
}

func benchPage[T ~int64](b *testing.B, n int, lib string) {
	b.Run(fmt.Sprintf("op=json.Marshal/size=%d/lib=%s", n, lib), func(b *testing.B) {
		page, rng := make([]T, n), rand.New(rand.NewPCG(1, 2))
		for i := range page {
			page[i] = T(1<<60 + rng.Int64N(1<<61))
		}
		for b.Loop() {
			_, err := json.Marshal(page)
			benchCheck(b, err)
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/ID")
	})
}

// BenchmarkBackfill times whole runs, over rows that are up to 2 ms apart or share a time.
func BenchmarkBackfill(b *testing.B) {
	for _, rows := range []int{10_000_000, 100_000_000} {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			for rng := rand.New(rand.NewPCG(1, 2)); b.Loop(); {
				fill, err := guid.NewBackfill(guid.Standard(), 1023, 0)
				benchCheck(b, err)
				for i, made := 0, time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC); i < rows; i++ {
					made = made.Add(time.Duration(rng.IntN(3)) * time.Millisecond)
					_, err = fill.At(made)
					benchCheck(b, err)
				}
			}
		})
	}
}

func BenchmarkFields(b *testing.B) {
	l := guid.Standard()
	parts := func(n int64) guid.Parts {
		p, err := l.Decode(guid.ID(n))
		benchCheck(b, err)
		return p
	}
	benchOver(b, "op=Decode", benchOurs, l.Decode)
	benchOver(b, "op=Compose", parts, l.Compose)
	benchOver(b, "op=MinID", parts, func(p guid.Parts) (guid.ID, error) { return l.MinID(p.Time), nil })
	for _, n := range []int{2, 64, 1_000_000} {
		benchOver(b, fmt.Sprint("op=Shard/n=", n), benchOurs, func(id guid.ID) (int, error) { return id.Shard(n), nil })
	}
}
