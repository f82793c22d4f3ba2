package storetest_test

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/storetest"
)

// flawed is a file store with one flaw, named after the check that should find it.
type flawed struct {
	guid.Store
	guid.Lease
	flaw string
}

func (f flawed) Claim(ctx context.Context, l guid.Layout, now time.Time) (_ guid.Lease, err error) {
	switch f.flaw {
	case "AnotherLayoutIsRefused":
		l = guid.Standard()
	case "PassedMarkIsPreferred":
		now = now.Add(time.Hour)
	case "EndedContextClaimsNothing":
		ctx = context.Background()
	}
	f.Lease, err = f.Store.Claim(ctx, l, now)
	return f, err
}

func (f flawed) Info() (int64, time.Time, time.Duration) {
	worker, floor, window := f.Lease.Info()
	switch f.flaw {
	case "EachWorkerHasOneOwner":
		worker = 3
	case "SuccessiveGeneratorsIncrease", "ReleaseKeepsTheFloor", "ReleaseLowersTheMarkToLast", "ExtendNeverLowersTheMark":
		floor = time.Time{}
	}
	return worker, floor, window
}

func (f flawed) Extend(ctx context.Context, mark time.Time) error {
	if err := f.Lease.Extend(ctx, mark); f.flaw != "FormerOwnerChangesNothing" {
		return err
	}
	return nil
}

// The suite fails its own test, so it runs in a child process.
func TestEachCheckCanFail(t *testing.T) {
	const env = "SNOWGUID_FLAW"
	if flaw := os.Getenv(env); flaw != "" {
		storetest.Run(t, func(t *testing.T, first, last int64) guid.Store {
			s, err := filestore.New(t.TempDir(), first, last)
			require.NoError(t, err)
			return flawed{Store: s, flaw: flaw}
		})
		return
	}
	for _, flaw := range []string{
		"EachWorkerHasOneOwner", "ReleaseLowersTheMarkToLast", "ReleaseKeepsTheFloor", "ExtendNeverLowersTheMark",
		"FormerOwnerChangesNothing", "PassedMarkIsPreferred", "AnotherLayoutIsRefused", "EndedContextClaimsNothing",
		"SuccessiveGeneratorsIncrease",
	} {
		child := exec.Command(os.Args[0], "-test.run", t.Name()+"/"+flaw)
		child.Env = append(os.Environ(), env+"="+flaw)
		out, err := child.CombinedOutput()
		require.Error(t, err, flaw)
		assert.Contains(t, string(out), "--- FAIL: "+t.Name()+"/"+flaw)
	}
}
