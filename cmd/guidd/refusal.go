package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"

	"github.com/snowguid/snowguid/guid"
)

// One rule decides whether a guidd that has no worker yet exits or waits. Each attempt begins with a
// login, which tries everything in the URL: TLS, the user, the database and the session's settings.
//
//   - If every server answers and refuses the login, guidd exits. Only a restart can bring another URL.
//   - If a server does not answer, or answers that it cannot serve for now, guidd waits.
//   - After the login the URL is known to be good, so guidd waits whatever fails. A missing grant,
//     for example, can be mended on the server while it runs.

// A refusal is a failure to log in that the same URL would meet again.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// waitingIsNoUse reports whether a failure to start is the fault of the URL or the layout.
// A directory or an SQLite file has no login, so its path is judged by the first use.
func waitingIsNoUse(err error) bool {
	_, refused := errors.AsType[refusal](err)
	_, badPath := errors.AsType[*fs.PathError](err)
	return refused || errors.Is(err, guid.ErrInvalidLayout) || badPath && !errors.Is(err, guid.ErrNoWorker) || sqliteRefusesPath(err)
}

// joinedErrors is how a driver reports several tries: one for each host, or one with TLS and one without.
type joinedErrors interface {
	error
	Unwrap() []error
}

// judgeLogin returns a login's error, as a refusal if each of the driver's tries was refused.
func judgeLogin(err error, refused func(error) bool) error {
	if err != nil && allRefused(err, refused) {
		return refusal{err}
	}
	return err
}

func allRefused(err error, refused func(error) bool) bool {
	if joined, ok := errors.AsType[joinedErrors](err); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(try error) bool { return !allRefused(try, refused) })
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return false // this host's clock may not have been set yet
	}
	return tlsRefused(err) || refused(err)
}

// tlsRefused reports whether either side has rejected the other's part of a TLS handshake.
func tlsRefused(err error) bool {
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" { // crypto/tls exports no type for it
		return !strings.HasSuffix(alert.Error(), "internal error")
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return untrusted || notTLS
}

// unanswered reports whether a name did not resolve, or a connection was not made, broke or timed out.
func unanswered(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || isAny(err, io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, sql.ErrConnDone, context.Canceled)
}
