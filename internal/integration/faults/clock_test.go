//go:build unix

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/redistest"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// onEachServer runs a test with one worker, whose window is short enough to outlast.
func onEachServer(t *testing.T, skew time.Duration, test func(*testing.T, *fleet, config)) {
	t.Parallel()
	onSQL := func(s *sqltest.Server, d sqlstore.Dialect) config {
		return config{Driver: s.Driver, DSN: s.DSN(), Dialect: d, Window: 2 * time.Second, Skew: skew}
	}
	t.Run("postgres", func(t *testing.T) { test(t, newFleet(t), onSQL(sqltest.Postgres(t), sqlstore.Postgres)) })
	t.Run("mariadb", func(t *testing.T) { test(t, newFleet(t), onSQL(sqltest.MySQL(t), sqlstore.MySQL)) })
	t.Run("redis", func(t *testing.T) {
		test(t, newFleet(t), config{Redis: redistest.Start(t, "").Addr, Window: 2 * time.Second, Skew: skew})
	})
}

func (h *holder) requireNoFutureID() {
	ids := h.issued()
	require.Less(h.t, ids[len(ids)-1], layout().MinID(time.Now().Add(ms)))
}

func TestServerOverrulesAHostClockThatGoesWrong(t *testing.T) {
	onEachServer(t, time.Second, func(t *testing.T, f *fleet, c config) {
		h := f.start(c)
		for _, step := range []string{"100s", "-100s"} {
			h.tell(step)
			h.outlast(c.Window)
			h.requireNoFutureID()
		}
		assert.Equal(t, []string{"ready", "did 100s", "did -100s"}, h.output(), "no call failed")

		h.tell("-1h")
		h.outlast(0) // by when the server has answered
		failures := len(h.output())
		h.outlast(2 * c.Window)
		h.requireNoFutureID()
		assert.Len(t, h.output(), failures)
	})
}

// Without the server, the correction would be held for a minute, which is longer than a test waits.
func TestServerConfirmsACorrection(t *testing.T) {
	onEachServer(t, 2*time.Second, func(t *testing.T, f *fleet, c config) {
		c.Window = 6 * time.Second
		h := f.start(c.offset(-1500 * ms))
		h.tell("1500ms")
		h.await("an ID with the true time", func() bool { return h.ids[len(h.ids)-1] > layout().MinID(time.Now().Add(-500*ms)) })
		assert.Equal(t, []string{"ready", "did 1500ms"}, h.output(), "no call failed")
	})
}
