package compare

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"uuid"

	"github.com/bwmarrin/snowflake"
	googleuuid "github.com/google/uuid"
	gouuid "github.com/nu7hatch/gouuid"
	"github.com/oklog/ulid/v2"
	"github.com/rs/xid"
	"github.com/sony/sonyflake"

	"github.com/snowguid/snowguid/guid"
)

// The names of the schemes that the report picks out.
const (
	NextIDWide       = "snowguid NextID, wide"
	NextWide         = "snowguid Next, wide"
	FillWide         = "snowguid Fill of 256, wide"
	FirstOfTick      = "snowguid NextID, first of its tick"
	NextIDStandard   = "snowguid NextID, standard"
	NextStandard     = "snowguid Next, standard"
	GouuidV4         = "gouuid v4"
	BwmarrinWide     = "bwmarrin/snowflake, wide"
	BwmarrinStandard = "bwmarrin/snowflake, standard"
)

// CeilingNS is the least time per ID that l allows one worker.
func CeilingNS(l guid.Layout) float64 { return float64(l.Tick) / float64(int64(1)<<l.SequenceBits) }

// Wide is a 41/2/20 layout. Its ceiling is a billion IDs a second, so it shows what a single call costs.
func Wide() guid.Layout {
	l := guid.Standard()
	l.WorkerBits, l.SequenceBits = 2, 20
	return l
}

// sparse has ticks so short that every call is the first of its tick, as under light traffic.
func sparse() guid.Layout {
	return guid.Layout{Epoch: guid.Standard().Epoch, Tick: 16, TimeBits: 58, WorkerBits: 2, SequenceBits: 3}
}

// UUIDBursts are the sizes of burst at which [UUIDSchemes] are compared.
func UUIDBursts() []int { return []int{1, 10, 100} }

// UUIDSchemes returns a generator with default settings, and then the UUIDs that it is compared with.
// Each has its Forms. It sets a package variable of google/uuid, so do not call it concurrently.
func UUIDSchemes() ([]Scheme, error) {
	g, err := guid.NewGUID(1)
	if err != nil {
		return nil, err
	}
	return []Scheme{
		entry(Scheme{Name: "snowguid", CeilingNS: CeilingNS(g.Layout())}, viaNext(g), decimalCodec),
		entry(Scheme{Name: "stdlib uuid v4"}, stdlibV4, stdlibCodec("stdlib uuid v4")),
		entry(Scheme{Name: "google/uuid v4, pooled"}, googleV4Pooled(), googleCodec),
		entry(Scheme{Name: "gouuid v5"}, viaNames(), gouuidCodec("gouuid v5")),
	}, nil
}

// Schemes returns every scheme. The first entry is the one that ratios are taken against.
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
	const sparseNote = "Under light traffic most calls are the first of their tick. This row does so in a loop, on warm caches, by using 16 ns ticks."
	ceiling := CeilingNS(guid.Standard())
	return []Scheme{
		entry(Scheme{Name: NextIDWide}, viaNextID(wide), decimalCodec),
		entry(Scheme{Name: NextWide}, viaNext(wide), nil),
		entry(Scheme{Name: FillWide, CeilingNS: CeilingNS(Wide())}, viaFill(wide), nil),
		entry(Scheme{Name: FirstOfTick, Note: sparseNote}, viaNextID(quiet), nil),
		entry(Scheme{Name: NextIDStandard, CeilingNS: ceiling}, viaNextID(standard),
			&codec[guid.ID]{"snowguid, base32", bigEndian, guid.ID.Base32, guid.ParseBase32}),
		entry(Scheme{Name: NextStandard, CeilingNS: ceiling}, viaNext(standard), nil),
		entry(Scheme{Name: "snowguid Fill of 256, standard", CeilingNS: ceiling}, viaFill(standard), nil),

		entry(Scheme{Name: "stdlib uuid v4"}, stdlibV4, stdlibCodec("stdlib uuid v4")),
		entry(Scheme{Name: "stdlib uuid v7"}, stdlibV7, stdlibCodec("stdlib uuid v7")),
		entry(Scheme{Name: GouuidV4}, gouuidV4, gouuidCodec("gouuid v4")),
		entry(Scheme{Name: "gouuid v5", Note: variant}, viaNames(), gouuidCodec("gouuid v5")),
		entry(Scheme{Name: "google/uuid v4"}, googleV4, googleCodec),
		entry(Scheme{Name: "google/uuid v4, pooled"}, googleV4Pooled(), nil),
		entry(Scheme{Name: BwmarrinWide}, viaNode(wideNode), nil),
		entry(Scheme{Name: BwmarrinStandard, CeilingNS: ceiling}, viaNode(node),
			&codec[snowflake.ID]{"bwmarrin/snowflake", bigEndian, snowflake.ID.String, snowflake.ParseString}),
		entry(Scheme{Name: "sony/sonyflake", CeilingNS: CeilingNS(guid.Sonyflake())}, viaSonyflake(sony),
			&codec[uint64]{"sony/sonyflake", bigEndian, formatUint, parseUint}),
		entry(Scheme{Name: "rs/xid (ObjectId)"}, xids,
			&codec[xid.ID]{"rs/xid (ObjectId)", xid.ID.Bytes, xid.ID.String, xid.FromString}),
		entry(Scheme{Name: "oklog/ulid"}, ulids,
			&codec[ulid.ULID]{"oklog/ulid", ulid.ULID.Bytes, ulid.ULID.String, ulid.ParseStrict}),
	}, nil
}

var (
	decimalCodec = &codec[guid.ID]{"snowguid, decimal", bigEndian, guid.ID.String, guid.Parse}
	googleCodec  = &codec[googleuuid.UUID]{"google/uuid v4", uuidBytes, googleuuid.UUID.String, googleuuid.Parse}
)

func gouuidCodec(name string) *codec[*gouuid.UUID] {
	return &codec[*gouuid.UUID]{name, gouuidBytes, (*gouuid.UUID).String, gouuid.ParseHex}
}

func stdlibCodec(name string) *codec[uuid.UUID] {
	return &codec[uuid.UUID]{name, uuidBytes, uuid.UUID.String, uuid.Parse}
}

func newNode(l guid.Layout) (*snowflake.Node, error) {
	snowflake.Epoch, snowflake.NodeBits, snowflake.StepBits = l.Epoch.UnixMilli(), uint8(l.WorkerBits), uint8(l.SequenceBits)
	return snowflake.NewNode(1)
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
func uuidBytes[T ~[16]byte](u T) []byte  { return u[:] }
func formatUint(id uint64) string        { return strconv.FormatUint(id, 10) }
func parseUint(s string) (uint64, error) { return strconv.ParseUint(s, 10, 64) }
