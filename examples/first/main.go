// First is the README's program. It prints one ID, and keeps its store in ids.db.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	_ "modernc.org/sqlite"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	db, err := sql.Open("sqlite", "ids.db")
	if err != nil {
		return err
	}
	store, err := sqlstore.New(db, sqlstore.SQLite, "messages")
	if err != nil {
		return err
	}
	g, err := guid.Acquire(ctx, store) // once in each process
	if err != nil {
		return err
	}
	defer g.Close()

	id, err := g.Next(ctx) // from any goroutine, with no I/O
	if err != nil {
		return err
	}
	fmt.Println(id)
	return nil
}
