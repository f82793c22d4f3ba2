package sqlstore_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
)

// Each process acquires one generator when it starts, and closes it before it closes the database.
func Example() {
	ctx := context.Background()
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL")) // import _ "github.com/jackc/pgx/v5/stdlib"
	if err != nil {
		log.Fatal(err)
	}
	store, err := sqlstore.New(db, sqlstore.Postgres, "myapp") // the same name in every process
	if err != nil {
		log.Fatal(err)
	}
	g, err := guid.Acquire(ctx, store) // creates the store's tables if they are missing
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	fmt.Println(g.Next(ctx)) // sends nothing to the database
}
