package storetest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/storetest"
)

func storeWith(flaws ...flaw) func(*testing.T, int64, int64) guid.Store {
	return func(t *testing.T, first, last int64) guid.Store {
		if len(flaws) == 1 && strings.HasPrefix(string(flaws[0]), "reserve") {
			return newManagedStore(t, first, last, flaws[0])
		}
		return &flawedStore{flaws: flaws, first: first, records: make([]record, last-first+1)}
	}
}

func crash(_ *testing.T, lease guid.Lease) { lease.(*flawedLease).crash() }

// catches lists the flaws that each check must find by itself.
var catches = map[string][][]flaw{
	"EachWorkerHasOneOwner": {{sharesWorkers}},
	"ExtendRaisesTheMark": {
		{extendWritesNothing},
		{extendWritesNothing, claimReserves},
		{extendWritesNothing, releaseRaises},
		{extendWritesNothing, claimReserves, releaseRaises},
		{extendWritesOnce},
	},
	"ExtendNeverLowersTheMark":     {{extendLowers}},
	"ReleaseLowersTheMarkToLast":   {{releaseKeepsMark}},
	"ReleaseKeepsTheFloor":         {{releaseIgnoresFloor}},
	"PassedMarkIsPreferred":        {{choosesAnyWorker}, {choosesLowestWorker}},
	"AnotherLayoutIsRefused":       {{ignoresLayout}},
	"EndedContextClaimsNothing":    {{ignoresContext}},
	"SuccessiveGeneratorsIncrease": {{forgetsNearMarks}},
	"ReservedWorkerIsNeverClaimed": {{reserveWritesNothing}},
	"OnlyAnUnusedWorkerIsReserved": {{reserveIgnoresOwner}},
	"MarkSurvivesACrash":           {{forgetsDeadMarks}, {keepsDeadOwners}, {extendWritesNothing, claimReserves, releaseRaises}},
	"FormerOwnerCannotExtend":      {{extendIgnoresOwner}},
	"FormerOwnerReleasesNothing":   {{releaseLowersForeign}, {releaseFreesForeign}},
}

// The suite fails its own test, so it runs in a child process.
func TestEachCheckCatchesItsFlaws(t *testing.T) {
	const env = "SNOWGUID_FLAWED"
	for check, stores := range catches {
		for _, flaws := range stores {
			t.Run(fmt.Sprint(check, flaws), func(t *testing.T) {
				if os.Getenv(env) != "" {
					storetest.Run(t, storeWith(flaws...), storetest.WithCrash(crash))
					return
				}
				name := t.Name() + "/" + check
				child := exec.Command(os.Args[0], "-test.run", regexp.QuoteMeta(name))
				child.Env = append(os.Environ(), env+"=1")
				out, err := child.CombinedOutput()
				require.Error(t, err)
				assert.Contains(t, string(out), "--- FAIL: "+name)
				assert.NotContains(t, string(out), "panic")
			})
		}
	}
}

func TestSoundStoresPassEveryCheck(t *testing.T) {
	for _, habits := range [][]flaw{nil, {claimReserves}} {
		ran := 0
		storetest.Run(t, func(t *testing.T, first, last int64) guid.Store {
			ran++
			check, _, _ := strings.Cut(path.Base(t.Name()), "#")
			assert.Contains(t, catches, check, "a check with no flaw to catch")
			return storeWith(habits...)(t, first, last)
		}, storetest.WithCrash(crash))
		assert.Len(t, catches, ran)
	}
}

func TestCrashChecksAreOptional(t *testing.T) {
	storetest.Run(t, storeWith(keepsDeadOwners))
}

func TestSuiteKeepsTheLeaseContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T, first, last int64) guid.Store {
		return strictStore{storeWith()(t, first, last), t}
	}, storetest.WithCrash(func(t *testing.T, lease guid.Lease) { crash(t, lease.(*strictLease).Lease) }))
}
