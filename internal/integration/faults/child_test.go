//go:build unix

package faults

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"github.com/redis/go-redis/v9"
	_ "modernc.org/sqlite"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/stepclock"
)

const (
	ms       = time.Millisecond
	childEnv = "SNOWGUID_CHILD"
)

// A config tells a child process what to hold. Its workers are First to Last.
type config struct {
	Dir             string
	Redis, Sentinel string // an address, and the name of the primary if it is a Sentinel's
	Cluster         bool
	Driver, DSN     string
	Dialect         sqlstore.Dialect
	Window, Skew    time.Duration
	First, Last     int64

	Offset, MaxDrift time.Duration // Offset is the error of the child's clock
	Idle             bool          // issue nothing
	Unprivileged     bool
}

func (c config) offset(d time.Duration) config {
	c.Offset = d
	return c
}

func (c config) only(worker int64) config {
	c.First, c.Last = worker, worker
	return c
}

func (c config) store() (guid.Store, error) {
	if c.Dir != "" {
		return filestore.New(c.Dir, c.First, c.Last)
	}
	if c.Driver != "" {
		db, err := sql.Open(c.Driver, c.DSN)
		if err != nil {
			return nil, err
		}
		return sqlstore.New(db, c.Dialect, "faults", sqlstore.WithWorkers(c.First, c.Last), sqlstore.WithWindow(c.Window), sqlstore.WithMaxSkew(c.Skew))
	}
	client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: []string{c.Redis}, MasterName: c.Sentinel, IsClusterMode: c.Cluster})
	return redisstore.New(client, "faults", redisstore.WithWorkers(c.First, c.Last), redisstore.WithWindow(c.Window), redisstore.WithMaxSkew(c.Skew))
}

// layout has two IDs in a tick, so that a child uses most ticks and any overlap is a duplicate.
func layout() guid.Layout {
	l := guid.Standard()
	l.SequenceBits = 1
	return l
}

func TestMain(m *testing.M) {
	_ = mysql.SetLogger(&mysql.NopLogger{})
	slog.SetDefault(slog.New(slog.DiscardHandler))
	text := os.Getenv(childEnv)
	if text == "" {
		_ = flag.Set("test.parallel", "4") // a default: these tests mostly sleep
		os.Exit(m.Run())
	}
	if err := hold(text); err != nil {
		fmt.Printf("%q\n", err)
		os.Exit(1)
	}
}

// hold is a child's whole life. It prints "ready", and then each ID or error on a line, until its
// input ends. Its input is commands, which it echoes when done.
func hold(text string) error {
	var c config
	if err := json.Unmarshal([]byte(text), &c); err != nil {
		return err
	}
	if c.Unprivileged && os.Geteuid() == 0 {
		if err := syscall.Setuid(65534); err != nil {
			return err
		}
	}
	store, err := c.store()
	if err != nil {
		return err
	}
	wall := stepclock.New(clock.New(), c.Offset)
	g, err := guid.Acquire(context.Background(), store, guid.WithClock(wall), guid.WithLayout(layout()), guid.WithMaxDrift(c.MaxDrift))
	if err != nil {
		return err
	}
	fmt.Println("ready")

	closed := make(chan error)
	go func() { closed <- errors.Join(obey(wall), g.Close()) }() // so every Close races Next
	for !c.Idle {
		switch id, err := g.Next(context.Background()); {
		case errors.Is(err, guid.ErrClosed):
			return <-closed
		case err != nil:
			fmt.Printf("%q\n", err)
			time.Sleep(10 * ms)
		default:
			fmt.Println(id)
		}
	}
	return <-closed
}

func obey(wall *stepclock.Clock) error {
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit)
	for in := bufio.NewScanner(os.Stdin); err == nil && in.Scan(); fmt.Println("did", in.Text()) {
		switch in.Text() {
		case "fail writes":
			signal.Ignore(syscall.SIGXFSZ)
			err = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 10, Max: limit.Max})
		case "allow writes":
			err = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)
		default:
			var step time.Duration
			step, err = time.ParseDuration(in.Text())
			wall.Step(step)
		}
	}
	return err
}
