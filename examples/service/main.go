// Service is the guide's program. It stores a note in the PostgreSQL database at DATABASE_URL.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"log"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
)

type note struct {
	ID   guid.ID `json:"id"`
	Body string  `json:"body"`
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	store, err := sqlstore.New(db, sqlstore.Postgres, "messages")
	if err != nil {
		return err
	}
	g, err := guid.Acquire(ctx, store)
	if err != nil {
		return err
	}
	defer g.Close()

	_, err = db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS notes (id bigint PRIMARY KEY, body text)")
	if err != nil {
		return err
	}
	n := note{Body: "hello"}
	if n.ID, err = g.Next(ctx); err != nil {
		return err
	}
	if _, err = db.ExecContext(ctx, "INSERT INTO notes VALUES ($1, $2)", n.ID, n.Body); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(n)
}
