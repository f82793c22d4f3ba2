//go:build unix

package guid_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

// A hookStore calls a function before its first renewal, and fails that renewal with the result.
type hookStore struct {
	guid.Store
	hook func(context.Context) error
}

type hookLease struct {
	guid.Lease
	hook   func(context.Context) error
	writes int
}

func (s hookStore) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	lease, err := s.Store.Claim(ctx, l, now)
	return &hookLease{Lease: lease, hook: s.hook}, err
}

func (l *hookLease) Extend(ctx context.Context, mark time.Time) error {
	if l.writes++; l.writes == 2 {
		if err := l.hook(ctx); err != nil {
			return err
		}
	}
	return l.Lease.Extend(ctx, mark)
}

// The whole test process is stopped, for longer than both the window and MaxWait.
func TestFirstCallAfterAFreezeWaitsForAFreshRenewal(t *testing.T) {
	if testing.Short() {
		t.Skip("it stops the process for seconds")
	}
	for name, result := range map[string]func(context.Context) error{
		"the renewal times out":      context.Context.Err,
		"the renewal is out of date": func(context.Context) error { return nil },
	} {
		files, err := filestore.New(t.TempDir(), 0, 0, filestore.WithWindow(300*ms))
		require.NoError(t, err)
		thawed := make(chan error, 1)
		g := acquire(t, hookStore{files, func(ctx context.Context) error {
			thawed <- exec.Command("sh", "-c", fmt.Sprintf("kill -STOP %d; sleep 2; kill -CONT %[1]d", os.Getpid())).Run()
			time.Sleep(20 * ms) // so that the call comes first
			return result(ctx)
		}}, clock.New(), guid.WithMaxWait(1900*ms))
		require.NoError(t, <-thawed)
		assert.True(t, trueTime(t, g, clock.New(), callNextID), name)
	}
}
