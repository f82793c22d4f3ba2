package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/snowguid/snowguid/guid"
)

// A code is a kind of failed request. Clients match its name, so that never changes.
type code struct {
	name   string
	status int
}

var (
	badRequest       = code{"bad_request", http.StatusBadRequest}
	futureAfter      = code{"future_after", http.StatusBadRequest}
	unauthorized     = code{"unauthorized", http.StatusUnauthorized}
	notFound         = code{"not_found", http.StatusNotFound}
	methodNotAllowed = code{"method_not_allowed", http.StatusMethodNotAllowed}
	hungUp           = code{"hung_up", 499} // as nginx counts a client who left before the answer
	noWorker         = code{"no_worker", http.StatusServiceUnavailable}
	clockFault       = code{"clock_fault", http.StatusServiceUnavailable}
	busy             = code{"busy", http.StatusServiceUnavailable}
	stopping         = code{"stopping", http.StatusServiceUnavailable}
)

type codedError struct {
	code
	error
}

func (c code) errorf(format string, args ...any) error {
	return codedError{c, fmt.Errorf(format, args...)}
}

// codeOf returns the code of guidd's own error, or a generator's.
func codeOf(err error) code {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	switch {
	case errors.Is(err, context.Canceled):
		return hungUp
	case isAny(err, guid.ErrClockRollback, guid.ErrClockJump, guid.ErrClockStalled, guid.ErrBeforeEpoch, guid.ErrTimeOverflow):
		return clockFault
	case errors.Is(err, guid.ErrFutureID):
		return futureAfter
	}
	return noWorker
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func fail(w http.ResponseWriter, err error) (status int) {
	c := codeOf(err)
	if c.status == http.StatusServiceUnavailable {
		retry := time.Second
		if rollback, ok := errors.AsType[*guid.RollbackError](err); ok {
			retry += min(rollback.Behind, moveAfter)
		}
		w.Header().Set("Retry-After", fmt.Sprint(int(retry.Seconds())))
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(c.status)
	_ = json.NewEncoder(w).Encode(struct {
		Error string `json:"error"`
		Code  string `json:"code"`
	}{err.Error(), c.name})
	return c.status
}
