package sqlstore

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// An identity is text that tells one copy of the tables from every other. A release that changes it
// begins a new history, and so a pause, on each user's upgrade. So change it only for servers whose
// copies it cannot tell apart. It differs from release 0.3.0's on two such kinds: Neon, and a
// PostgreSQL that withholds its timeline.

// postgresLineage tells a PostgreSQL server from its physical copies, whose catalogs are the same.
var postgresLineage = [][]string{
	{"SELECT system_identifier::text FROM pg_control_system()"},
	{
		// The timeline, which each promotion raises. Neon's is always 1, but each of its branches has an ID.
		"SELECT concat_ws(' ', left(pg_walfile_name(pg_current_wal_lsn()), 8), " + neonTimeline + ")",
		// Aurora withholds its timeline. A copy has another start time, though so does a restart.
		"SELECT coalesce(" + neonTimeline + ", (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint::text)",
	},
}

const neonTimeline = "nullif(current_setting('neon.timeline_id', true), '')"

// withheld matches a PostgreSQL's refusal to answer: not supported, not permitted, no such function, or
// not in this configuration. Any other failure may pass, so it must not change the identity.
var withheld = regexp.MustCompile(`^(0A000|42501|42883|55000)$`)

// readIdentity also reports whether both tables have a primary key, which the same query shows.
func (s *session) readIdentity(ctx context.Context) (identity string, keyed bool, err error) {
	var keys int
	schemas := slices.Repeat([]any{s.schema}, strings.Count(s.catalog, "?"))
	if err := s.QueryRowContext(ctx, s.bind(s.catalog, ""), schemas...).Scan(&keys, &identity); err != nil {
		return "", false, err
	}
	for _, queries := range s.lineage {
		part, err := s.firstAnswer(ctx, queries)
		if err != nil {
			return "", false, err
		}
		identity += " " + part
	}
	return identity, keys == 2, nil
}

// firstAnswer returns the result of the first query that the server does not withhold, or else "".
func (s *session) firstAnswer(ctx context.Context, queries []string) (answer string, err error) {
	for _, query := range queries {
		if err := s.QueryRowContext(ctx, query).Scan(&answer); !matches(err, withheld) {
			return answer, err
		}
	}
	return "", nil
}
