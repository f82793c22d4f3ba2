package sqlstore

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// explainDialect names the right dialect if that is why the session's first query failed with err.
// Each dialect's first query works on its own kind of database only.
func (s *session) explainDialect(ctx context.Context, err error) error {
	for _, other := range dialects {
		if other != s.dialect && (&session{Conn: s.Conn, dialect: other}).readStatus(ctx) == nil {
			return fmt.Errorf("the dialect is sqlstore.%s, but this database needs sqlstore.%s: %w", s.constant, other.constant, err)
		}
	}
	return err
}

var (
	// misplacedStatement matches a prepared statement that exists already, or does not exist.
	misplacedStatement = regexp.MustCompile(`^(42P05|26000)$`)
	// protocolViolation matches the running of another client's statement, but PgBouncer's own errors too.
	protocolViolation = regexp.MustCompile(`^08P01$`)
)

// explainPooler adds the remedy to an error that comes from preparing a statement in one PostgreSQL
// session and running it in another.
func explainPooler(err error) error {
	if matches(err, misplacedStatement) || matches(err, protocolViolation) && strings.Contains(err.Error(), "bind message") {
		return fmt.Errorf("%w; behind a pooler such as PgBouncer, add default_query_exec_mode=exec to pgx's connection string, "+
			"or binary_parameters=yes to lib/pq's", err)
	}
	return err
}
