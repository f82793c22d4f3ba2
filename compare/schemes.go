package compare

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/bwmarrin/snowflake"
	"github.com/google/uuid"
	gouuid "github.com/nu7hatch/gouuid"
	"github.com/oklog/ulid/v2"
	"github.com/rs/xid"
	"github.com/sony/sonyflake"

	"github.com/snowguid/snowguid/guid"
)

// Wide is a 41/2/20 layout. Its ceiling is a billion IDs a second, so it shows what a call costs.
func Wide() guid.Layout {
	l := guid.Standard()
	l.WorkerBits, l.SequenceBits = 2, 20
	return l
}

// sparse has ticks so short that every call is the first of its tick, as under light traffic.
func sparse() guid.Layout {
	return guid.Layout{Epoch: guid.Standard().Epoch, Tick: 16, TimeBits: 58, WorkerBits: 2, SequenceBits: 3}
}

// Schemes returns the table. The first entry is the one that ratios are taken against.
// It sets package variables of the other libraries, so do not call it concurrently.
func Schemes() ([]Scheme, error) {
	wide, wideErr := guid.NewGUID(1, guid.WithLayout(Wide()))
	quiet, quietErr := guid.NewGUID(1, guid.WithLayout(sparse()))
	standard, standardErr := guid.NewGUID(1)
	wideNode, wideNodeErr := newNode(Wide())
	node, nodeErr := newNode(guid.Standard())
	sony, sonyErr := sonyflake.New(sonyflake.Settings{MachineID: func() (uint16, error) { return 1, nil }})
	variant, variantErr := variantNote()
	if err := errors.Join(wideErr, quietErr, standardErr, wideNodeErr, nodeErr, sonyErr, variantErr); err != nil {
		return nil, err
	}
	// NewRandom now uses the pool. The FromReader calls are what it and NewV7 do without one.
	uuid.EnableRandPool()

	const sparseNote = "Under light traffic most calls open a new tick, which takes the slow path. Measured with 16 ns ticks."
	return []Scheme{
		entry(Scheme{Name: "snowguid NextID, wide"}, viaNextID(wide),
			&codec[guid.ID]{"snowguid, decimal", bigEndian[guid.ID], guid.ID.String, guid.Parse}),
		entry(Scheme{Name: "snowguid Next, wide"}, viaNext(wide), nil),
		entry(Scheme{Name: "snowguid Fill of 256, wide"}, viaFill(wide), nil),
		entry(Scheme{Name: "snowguid NextID, first of its tick", Note: sparseNote}, viaNextID(quiet), nil),
		entry(Scheme{Name: "snowguid NextID, standard", Saturated: true}, viaNextID(standard),
			&codec[guid.ID]{"snowguid, base32", bigEndian[guid.ID], guid.ID.Base32, guid.ParseBase32}),
		entry(Scheme{Name: "snowguid Next, standard", Saturated: true}, viaNext(standard), nil),
		entry(Scheme{Name: "snowguid Fill of 256, standard", Saturated: true}, viaFill(standard), nil),

		entry(Scheme{Name: "gouuid v4"}, oneByOne(gouuid.NewV4),
			&codec[*gouuid.UUID]{"gouuid v4", gouuidBytes, (*gouuid.UUID).String, gouuid.ParseHex}),
		entry(Scheme{Name: "gouuid v5", Note: variant}, viaNames(),
			&codec[*gouuid.UUID]{"gouuid v5", gouuidBytes, (*gouuid.UUID).String, gouuid.ParseHex}),
		entry(Scheme{Name: "google/uuid v4"}, oneByOne(func() (uuid.UUID, error) { return uuid.NewRandomFromReader(rand.Reader) }),
			&codec[uuid.UUID]{"google/uuid v4", uuidBytes, uuid.UUID.String, uuid.Parse}),
		entry(Scheme{Name: "google/uuid v4, pooled"}, oneByOne(uuid.NewRandom), nil),
		entry(Scheme{Name: "google/uuid v7"}, oneByOne(func() (uuid.UUID, error) { return uuid.NewV7FromReader(rand.Reader) }),
			&codec[uuid.UUID]{"google/uuid v7", uuidBytes, uuid.UUID.String, uuid.Parse}),
		entry(Scheme{Name: "bwmarrin/snowflake, wide"}, viaNode(wideNode), nil),
		entry(Scheme{Name: "bwmarrin/snowflake, standard", Saturated: true}, viaNode(node),
			&codec[snowflake.ID]{"bwmarrin/snowflake", bigEndian[snowflake.ID], snowflake.ID.String, snowflake.ParseString}),
		entry(Scheme{Name: "sony/sonyflake", Saturated: true}, oneByOne(sony.NextID),
			&codec[uint64]{"sony/sonyflake", bigEndian[uint64], formatUint, parseUint}),
		entry(Scheme{Name: "rs/xid (ObjectId)"}, oneByOne(func() (xid.ID, error) { return xid.New(), nil }),
			&codec[xid.ID]{"rs/xid (ObjectId)", xid.ID.Bytes, xid.ID.String, xid.FromString}),
		entry(Scheme{Name: "oklog/ulid"}, oneByOne(func() (ulid.ULID, error) { return ulid.Make(), nil }),
			&codec[ulid.ULID]{"oklog/ulid", ulid.ULID.Bytes, ulid.ULID.String, ulid.ParseStrict}),
	}, nil
}

func viaNextID(g *guid.GUID) func([]guid.ID) error {
	return oneByOne(func() (guid.ID, error) {
		id, err := g.NextID()
		return guid.ID(id), err
	})
}

func viaNext(g *guid.GUID) func([]guid.ID) error {
	return oneByOne(func() (guid.ID, error) { return g.Next(context.Background()) })
}

func viaFill(g *guid.GUID) func([]guid.ID) error {
	return func(ids []guid.ID) error { return g.Fill(context.Background(), ids) }
}

func newNode(l guid.Layout) (*snowflake.Node, error) {
	snowflake.Epoch, snowflake.NodeBits, snowflake.StepBits = l.Epoch.UnixMilli(), uint8(l.WorkerBits), uint8(l.SequenceBits)
	return snowflake.NewNode(1)
}

func viaNode(node *snowflake.Node) func([]snowflake.ID) error {
	return oneByOne(func() (snowflake.ID, error) { return node.Generate(), nil })
}

// viaNames makes each v5 UUID from a different name: the bytes of a counter.
func viaNames() func([]*gouuid.UUID) error {
	var names atomic.Uint64
	return func(ids []*gouuid.UUID) (err error) {
		last, name := names.Add(uint64(len(ids))), make([]byte, 8)
		for i := 0; i < len(ids) && err == nil; i++ {
			binary.BigEndian.PutUint64(name, last-uint64(i))
			ids[i], err = gouuid.NewV5(gouuid.NamespaceDNS, name)
		}
		return err
	}
}

// variantNote checks gouuid against the example in RFC 9562, and is empty if the two agree.
func variantNote() (string, error) {
	const name, want = "www.example.com", "2ed6657d-e927-568b-95e1-2665a8aea6a2"
	got, err := gouuid.NewV5(gouuid.NamespaceDNS, []byte(name))
	if err != nil || got.String() == want {
		return "", err
	}
	return fmt.Sprintf("gouuid's variant bits are not the RFC's: its v5 of DNS and %s is %s, and should be %s.", name, got, want), nil
}

func bigEndian[T ~int64 | ~uint64](id T) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(id))
}
func gouuidBytes(u *gouuid.UUID) []byte  { return u[:] }
func uuidBytes(u uuid.UUID) []byte       { return u[:] }
func formatUint(id uint64) string        { return strconv.FormatUint(id, 10) }
func parseUint(s string) (uint64, error) { return strconv.ParseUint(s, 10, 64) }
