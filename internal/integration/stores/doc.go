// Package stores times a generator with no store, a directory and Redis, side by side.
package stores
