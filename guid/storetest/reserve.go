package storetest

import (
	"errors"
	"slices"
	"time"

	"github.com/snowguid/snowguid/guid"
)

func (s suite) managed() guid.ManagedStore {
	store, ok := s.store.(guid.ManagedStore)
	if !ok {
		s.Skip("needs a guid.ManagedStore")
	}
	return store
}

func (s suite) wantError(what string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("%s returned %v, want %v", what, err, want)
	}
}

// The store has never been used, so Reserve must also record the layout.
func (s suite) reservedWorkerIsNeverClaimed() {
	const purpose = "it's the \"backfill\" ❄"
	store, ctx := s.managed(), s.Context()
	for range 2 {
		s.must(store.Reserve(ctx, guid.Standard(), firstWorker, purpose))
	}
	s.wantError("Reserve for another purpose", store.Reserve(ctx, guid.Standard(), firstWorker, "other"), guid.ErrWorkerHeld)
	s.wantError("Reserve with another layout", store.Reserve(ctx, guid.Twitter(), 0, purpose), guid.ErrInvalidLayout)
	s.wantError("Reserve outside the layout", store.Reserve(ctx, guid.Standard(), 1024, purpose), guid.ErrInvalidWorker)
	s.wantError("an unforced Reset", store.Reset(ctx, firstWorker, false), guid.ErrUnsafeReset)
	listed, err := store.Workers(ctx)
	s.must(err)
	if want := []guid.WorkerInfo{{Worker: firstWorker, State: guid.WorkerReserved, Holder: purpose}}; !slices.Equal(listed, want) {
		s.Fatalf("Workers returned %v, want %v", listed, want)
	}
	s.extend(s.claim(), 0)
	s.wantRefusal(guid.Standard(), guid.ErrNoWorker)

	before := time.Now().Add(-step)
	s.must(store.Reset(ctx, firstWorker, true))
	if _, floor, _ := s.claim().Info(); floor.Before(before) || floor.After(time.Now().Add(step)) {
		s.Fatalf("the floor is %v after a forced Reset, want the present", floor)
	}
}

func (s suite) onlyAnUnusedWorkerIsReserved() {
	store := s.managed()
	reserve := func() error { return store.Reserve(s.Context(), guid.Standard(), firstWorker, "backfill") }
	lease := s.claim()
	s.extend(lease, 0)
	s.wantError("Reserve of a held worker", reserve(), guid.ErrWorkerHeld)
	mark := s.useAndRelease(lease)
	if err := reserve(); time.Now().Before(mark) {
		s.wantError("Reserve under a mark", err, guid.ErrWorkerHeld)
	}
}
