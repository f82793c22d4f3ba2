package compare

// Each scheme fills a slice in a plain loop of its own. A shared loop would add a call through a
// function value to every ID, which is a good part of what the fastest ones cost.

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"sync/atomic"
	"uuid"

	"github.com/bwmarrin/snowflake"
	googleuuid "github.com/google/uuid"
	gouuid "github.com/nu7hatch/gouuid"
	"github.com/oklog/ulid/v2"
	"github.com/rs/xid"
	"github.com/sony/sonyflake"

	"github.com/snowguid/snowguid/guid"
)

func viaNextID(g *guid.GUID) func([]guid.ID) error {
	return func(ids []guid.ID) error {
		for i := range ids {
			id, err := g.NextID()
			if err != nil {
				return err
			}
			ids[i] = guid.ID(id)
		}
		return nil
	}
}

func viaNext(g *guid.GUID) func([]guid.ID) error {
	ctx := context.Background()
	return func(ids []guid.ID) (err error) {
		for i := 0; i < len(ids) && err == nil; i++ {
			ids[i], err = g.Next(ctx)
		}
		return err
	}
}

func viaFill(g *guid.GUID) func([]guid.ID) error {
	return func(ids []guid.ID) error { return g.Fill(context.Background(), ids) }
}

func viaNode(node *snowflake.Node) func([]snowflake.ID) error {
	return func(ids []snowflake.ID) error {
		for i := range ids {
			ids[i] = node.Generate()
		}
		return nil
	}
}

func viaSonyflake(sony *sonyflake.Sonyflake) func([]uint64) error {
	return func(ids []uint64) (err error) {
		for i := 0; i < len(ids) && err == nil; i++ {
			ids[i], err = sony.NextID()
		}
		return err
	}
}

// viaNames makes v5 UUIDs from a ring of names that it builds beforehand, so that no call pays for one.
func viaNames() func([]*gouuid.UUID) error {
	var names [4096][8]byte
	for i := range names {
		binary.BigEndian.PutUint64(names[i][:], uint64(i))
	}
	var used atomic.Uint64
	return func(ids []*gouuid.UUID) (err error) {
		last := used.Add(uint64(len(ids)))
		for i := 0; i < len(ids) && err == nil; i++ {
			ids[i], err = gouuid.NewV5(gouuid.NamespaceDNS, names[(last-uint64(i))%uint64(len(names))][:])
		}
		return err
	}
}

func gouuidV4(ids []*gouuid.UUID) (err error) {
	for i := 0; i < len(ids) && err == nil; i++ {
		ids[i], err = gouuid.NewV4()
	}
	return err
}

func stdlibV4(ids []uuid.UUID) error {
	for i := range ids {
		ids[i] = uuid.NewV4()
	}
	return nil
}

func stdlibV7(ids []uuid.UUID) error {
	for i := range ids {
		ids[i] = uuid.NewV7()
	}
	return nil
}

func googleV4(ids []googleuuid.UUID) (err error) {
	for i := 0; i < len(ids) && err == nil; i++ {
		ids[i], err = googleuuid.NewRandomFromReader(rand.Reader)
	}
	return err
}

// googleV4Pooled turns on the pool of NewRandom. The call in googleV4 is what NewRandom does without one.
func googleV4Pooled() func([]googleuuid.UUID) error {
	googleuuid.EnableRandPool()
	return func(ids []googleuuid.UUID) (err error) {
		for i := 0; i < len(ids) && err == nil; i++ {
			ids[i], err = googleuuid.NewRandom()
		}
		return err
	}
}

func xids(ids []xid.ID) error {
	for i := range ids {
		ids[i] = xid.New()
	}
	return nil
}

func ulids(ids []ulid.ULID) error {
	for i := range ids {
		ids[i] = ulid.Make()
	}
	return nil
}
