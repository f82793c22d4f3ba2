// Package sqlfunction tests sqlstore.PostgresFunction on real servers.
package sqlfunction
