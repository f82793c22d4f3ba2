// Package storetest checks an implementation of [guid.Store].
//
// It checks what can be seen through the interface, and keeps the contract of [guid.Lease] as it
// does so. What happens after a holder dies is checked only with [WithCrash], and Reserve only on a
// [guid.ManagedStore].
package storetest

import (
	"testing"

	"github.com/snowguid/snowguid/guid"
)

// An Option changes what [Run] checks.
type Option func(*suite)

// WithCrash adds the checks that need a dead holder: its worker comes free when the store says it
// will, its mark survives, and it changes nothing if it turns out to be alive after all.
//
// crash is given a lease as Claim returned it, and does to it what the death of its process would,
// such as dropping a lock. Where leases expire by themselves it need do nothing; the checks then
// wait for that, so give the store a short window. The lease is still called afterwards.
func WithCrash(crash func(t *testing.T, lease guid.Lease)) Option {
	return func(s *suite) { s.crash = crash }
}

// Run checks a store, in subtests of t. Each calls newStore for an empty store that assigns the
// workers first to last, in any order. The checks use the system clock, and reserve as a holder
// would whose clock is up to 100 ms ahead of it.
func Run(t *testing.T, newStore func(t *testing.T, first, last int64) guid.Store, opts ...Option) {
	for _, check := range []struct {
		name    string
		workers int64
		crashes bool
		run     func(suite)
	}{
		{"EachWorkerHasOneOwner", 8, false, suite.eachWorkerHasOneOwner},
		{"ExtendRaisesTheMark", 1, false, suite.extendRaisesTheMark},
		{"ExtendNeverLowersTheMark", 1, false, suite.extendNeverLowersTheMark},
		{"ReleaseLowersTheMarkToLast", 1, false, suite.releaseLowersTheMarkToLast},
		{"ReleaseKeepsTheFloor", 1, false, suite.releaseKeepsTheFloor},
		{"PassedMarkIsPreferred", 3, false, suite.passedMarkIsPreferred},
		{"AnotherLayoutIsRefused", 2, false, suite.anotherLayoutIsRefused},
		{"EndedContextClaimsNothing", 1, false, suite.endedContextClaimsNothing},
		{"SuccessiveGeneratorsIncrease", 1, false, suite.successiveGeneratorsIncrease},
		{"ReservedWorkerIsNeverClaimed", 2, false, suite.reservedWorkerIsNeverClaimed},
		{"OnlyAnUnusedWorkerIsReserved", 1, false, suite.onlyAnUnusedWorkerIsReserved},
		{"MarkSurvivesACrash", 1, true, suite.markSurvivesACrash},
		{"FormerOwnerCannotExtend", 1, true, suite.formerOwnerCannotExtend},
		{"FormerOwnerReleasesNothing", 1, true, suite.formerOwnerReleasesNothing},
	} {
		t.Run(check.name, func(t *testing.T) {
			s := suite{T: t, workers: check.workers}
			for _, opt := range opts {
				opt(&s)
			}
			if check.crashes && s.crash == nil {
				t.Skip("needs storetest.WithCrash")
			}
			s.store = newStore(t, firstWorker, firstWorker+check.workers-1)
			check.run(s)
		})
	}
}

const firstWorker = 3

type suite struct {
	*testing.T
	store   guid.Store
	workers int64
	crash   func(*testing.T, guid.Lease)
}
