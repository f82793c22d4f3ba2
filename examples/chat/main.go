// Chat is an instant-messaging pipeline that checks itself: three gateways stamp messages, nsqd
// carries them, and a consumer stores them in SQLite. It needs no set-up and ends by itself.
//
// The parts to copy are gateway.go, store.go and broker.go. The other files stage the run.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"
)

func main() {
	if err := run(os.Stdout, checks); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, checks []check) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	p, err := startPipeline(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	for _, c := range checks {
		counts, err := c.run(p, ctx)
		if err != nil {
			return fmt.Errorf("FAIL %s: %s: %w", c.name, counts, err)
		}
		if _, err := fmt.Fprintf(out, "ok  %-10s %s\n", c.name, counts); err != nil {
			return err
		}
	}
	return nil
}
