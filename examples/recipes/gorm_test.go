package recipes

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
	"github.com/snowguid/snowguid/internal/sqltest"
)

type Message struct {
	ID      guid.ID `gorm:"primaryKey;autoIncrement:false"`
	ReplyTo *guid.ID
	Body    string
}

func fillIDs(db *gorm.DB, g *guid.GUID) error {
	return db.Callback().Create().Before("gorm:before_create").Register("guid:fill", func(tx *gorm.DB) {
		s := tx.Statement
		if tx.Error != nil || s.Schema == nil {
			return
		}
		key := s.Schema.PrioritizedPrimaryField
		if key == nil || key.FieldType != reflect.TypeFor[guid.ID]() {
			return
		}
		rows := []reflect.Value{s.ReflectValue}
		if kind := s.ReflectValue.Kind(); kind == reflect.Slice || kind == reflect.Array {
			rows = nil
			for _, row := range s.ReflectValue.Seq2() {
				rows = append(rows, reflect.Indirect(row))
			}
		}
		for _, row := range rows {
			if row.Kind() != reflect.Struct {
				continue
			}
			if _, zero := key.ValueOf(s.Context, row); !zero {
				continue
			}
			if !row.CanAddr() {
				_ = tx.AddError(gorm.ErrInvalidValue) // Create needs a pointer
				return
			}
			id, err := g.Next(s.Context)
			if tx.AddError(err) != nil || tx.AddError(key.Set(s.Context, row, id)) != nil {
				return
			}
		}
	})
}

type (
	// Base is a key that models share by embedding.
	Base struct {
		ID guid.ID `gorm:"primaryKey;autoIncrement:false"`
	}
	Room struct {
		Base
		OwnerID guid.ID
		Owner   User
		Members []User `gorm:"many2many:members"`
		Pins    []Pin
	}
	User struct {
		Base
		Name   string `gorm:"unique"`
		InHook guid.ID
	}
	Pin struct {
		Base
		RoomID guid.ID
	}
	Untagged struct{ ID guid.ID }
	Serial   struct{ ID int64 }
)

func (u *User) BeforeCreate(*gorm.DB) error {
	u.InHook = u.ID
	return nil
}

// openGORM returns a handle on empty tables, with no callback.
func openGORM(t *testing.T, s *sqltest.Server, models ...any) *gorm.DB {
	s.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
	conn := s.Open(s.Driver, s.DSN())
	db, err := gorm.Open(postgres.New(postgres.Config{Conn: conn}), &gorm.Config{Logger: logger.Discard})
	require.NoError(t, err)
	require.NoError(t, db.AutoMigrate(models...))
	return db
}

func TestGORM(t *testing.T) {
	s := sqltest.Postgres(t, "fsync=off")
	filling := func(t *testing.T, models ...any) (*gorm.DB, *guid.GUID) {
		db, g := openGORM(t, s, models...), guidtest.New(t)
		require.NoError(t, fillIDs(db, g))
		return db, g
	}
	keys := func(t *testing.T, db *gorm.DB, table string) (ids []guid.ID) {
		require.NoError(t, db.Table(table).Order("id").Pluck("id", &ids).Error)
		return ids
	}
	// Every guidtest generator gives the same IDs.
	issued := make([]guid.ID, 10)
	require.NoError(t, guidtest.New(t).Fill(t.Context(), issued))

	t.Run("without the tag the database counts from 1", func(t *testing.T) {
		db := openGORM(t, s, &Untagged{})
		require.NoError(t, db.Create(&Untagged{}).Error)
		assert.Equal(t, []guid.ID{1}, keys(t, db, "untaggeds"))
	})

	t.Run("without the callback 0 is stored", func(t *testing.T) {
		db := openGORM(t, s, &Message{})
		require.NoError(t, db.Create(&Message{}).Error)
		assert.Equal(t, []guid.ID{0}, keys(t, db, "messages"))
	})

	t.Run("every way to create", func(t *testing.T) {
		db, _ := filling(t, &Message{})
		one, saved, values, pointers := Message{}, Message{ReplyTo: &issued[0]}, make([]Message, 3), []*Message{{}, {ID: 77}, {}}
		require.NoError(t, db.Create(&one).Error)
		require.NoError(t, db.Save(&saved).Error)
		require.NoError(t, db.CreateInBatches(values, 2).Error)
		require.NoError(t, db.Create(pointers).Error)
		require.NoError(t, db.Create(&[1]Message{}).Error)
		require.NoError(t, db.FirstOrCreate(&Message{}, Message{Body: "new"}).Error)
		require.NoError(t, db.Session(&gorm.Session{SkipHooks: true}).Create(&Message{}).Error)
		assert.Equal(t, append([]guid.ID{77}, issued...), keys(t, db, "messages"))
		assert.Equal(t, issued[4], values[2].ID)

		var got []Message
		require.NoError(t, db.Order("id").Find(&got, issued[:2]).Error)
		assert.Equal(t, []Message{one, saved}, got)
	})

	t.Run("associations and hooks", func(t *testing.T) {
		db, _ := filling(t, &User{}, &Room{}, &Pin{})
		room := Room{Owner: User{Name: "a"}, Members: []User{{Name: "b"}, {Name: "c"}}, Pins: make([]Pin, 2)}
		require.NoError(t, db.Create(&room).Error)
		assert.ElementsMatch(t, issued[:6], []guid.ID{room.ID, room.OwnerID, room.Members[0].ID, room.Members[1].ID, room.Pins[0].ID, room.Pins[1].ID})
		assert.Equal(t, room.OwnerID, room.Owner.InHook)

		var got Room
		require.NoError(t, db.Preload(clause.Associations).First(&got, room.ID).Error)
		assert.Equal(t, room.Owner, got.Owner)
		assert.ElementsMatch(t, room.Members, got.Members)
		assert.ElementsMatch(t, room.Pins, got.Pins)
	})

	t.Run("an upsert needs Returning", func(t *testing.T) {
		db, _ := filling(t, &User{})
		require.NoError(t, db.Create(&User{Name: "a"}).Error)
		upsert := clause.OnConflict{Columns: []clause.Column{{Name: "name"}}, UpdateAll: true}
		without, with := User{Name: "a"}, User{Name: "a"}
		require.NoError(t, db.Clauses(upsert).Create(&without).Error)
		require.NoError(t, db.Clauses(upsert, clause.Returning{}).Create(&with).Error)
		assert.Equal(t, issued[:1], keys(t, db, "users"))
		assert.Equal(t, issued[1], without.ID)
		assert.Equal(t, issued[0], with.ID)
	})

	t.Run("other keys are left alone", func(t *testing.T) {
		db, _ := filling(t, &Serial{})
		require.NoError(t, db.Create(&Serial{}).Error)
		require.NoError(t, db.Table("serials").Create(map[string]any{"id": 5}).Error)
		assert.Equal(t, []guid.ID{1, 5}, keys(t, db, "serials"))
	})

	t.Run("what cannot be filled is not stored", func(t *testing.T) {
		db, g := filling(t, &Message{})
		require.ErrorContains(t, db.Model(&Message{}).Create(map[string]any{"Body": "x"}).Error, "not-null")
		require.ErrorIs(t, db.Create(Message{}).Error, gorm.ErrInvalidValue)
		require.ErrorIs(t, db.Create([]*Message{{}, nil}).Error, gorm.ErrInvalidData)
		require.NoError(t, g.Close())
		require.ErrorIs(t, db.Create([]Message{{ID: 77}, {}}).Error, guid.ErrClosed)
		assert.Empty(t, keys(t, db, "messages"))
	})
}
