package sqlfunction

import (
	"math"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func TestTimeAndMinIDAgreeWithGo(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off", "timezone=America/New_York") // which must make no difference
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range allLayouts {
		l := parse(t, name)
		reinstall(t, pg, l)
		lastID := guid.ID(math.MaxInt64 >> (63 - l.TimeBits - l.WorkerBits - l.SequenceBits))
		ids := []guid.ID{0, lastID}
		for range 50 {
			ids = append(ids, guid.ID(random.Int64N(int64(lastID))))
		}
		times := []time.Time{l.Epoch.AddDate(-500, 0, 0), l.Expires(), l.Expires().Add(time.Microsecond), l.Expires().AddDate(500, 0, 0)}
		for _, id := range ids {
			want := decode(t, l, id).Time.Add(time.Microsecond - 1).Truncate(time.Microsecond) // PostgreSQL has nothing finer
			require.Equal(t, want, scalar[time.Time](t, pg.DB, "SELECT snowguid_time($1)", id).UTC(), "%s: %d", name, id)
			times = append(times, want, want.Add(-time.Microsecond))
		}
		for _, at := range times {
			at = at.Truncate(time.Microsecond)
			require.Equal(t, l.MinID(at), scalar[guid.ID](t, pg.DB, "SELECT snowguid_min_id($1)", at), "%s: %v", name, at)
		}
		assert.Zero(t, scalar[guid.ID](t, pg.DB, "SELECT snowguid_min_id('-infinity')"), name)
		assert.Equal(t, l.MinID(l.Expires()), scalar[guid.ID](t, pg.DB, "SELECT snowguid_min_id('infinity')"), name)
		assert.True(t, scalar[bool](t, pg.DB, "SELECT snowguid_time(NULL) IS NULL AND snowguid_min_id(NULL) IS NULL"))
		for _, bad := range []int64{-1, math.MinInt64, int64(lastID) + 1} {
			_, err := pg.DB.Exec("SELECT snowguid_time($1)", bad)
			require.ErrorContains(t, err, "is outside 0.."+lastID.String(), name)
		}
	}
}

func TestQueriesByTimePrunePartitions(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	reinstall(t, pg, guid.Standard())
	pg.Exec(`CREATE TABLE messages (id bigint DEFAULT snowguid_next()) PARTITION BY RANGE (id);
		CREATE TABLE part_2020 PARTITION OF messages FOR VALUES FROM (snowguid_min_id('2020-01-01Z')) TO (snowguid_min_id('2021-01-01Z'));
		CREATE TABLE part_2021 PARTITION OF messages FOR VALUES FROM (snowguid_min_id('2021-01-01Z')) TO (snowguid_min_id('2022-01-01Z'));
		CREATE TABLE part_later PARTITION OF messages FOR VALUES FROM (snowguid_min_id('2022-01-01Z')) TO (MAXVALUE);
		CREATE INDEX ON messages (snowguid_time(id))`)
	for condition, want := range map[string]string{
		"id >= snowguid_min_id('2021-01-01Z') AND id < snowguid_min_id('2022-01-01Z')": `"part_2021"`,
		"id >= snowguid_min_id(now() - interval '1 day')":                              `"part_later"`,
		"id < snowguid_min_id(snowguid_time(400000000000000000))":                      `"part_2020"`,
	} {
		plan := scalar[string](t, pg.DB, "EXPLAIN (FORMAT JSON) SELECT * FROM messages WHERE "+condition)
		assert.Equal(t, []string{want}, regexp.MustCompile(`"part_\w+"`).FindAllString(plan, -1), condition)
	}
}
