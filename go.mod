module github.com/snowguid/snowguid

go 1.26.0

// These are the oldest releases that are safe and pass, because each is a floor for every importer.
// The workspace's other modules bring in the newest.
require (
	github.com/benbjohnson/clock v1.3.5
	github.com/bwmarrin/snowflake v0.3.0
	github.com/gofrs/flock v0.13.0
	github.com/google/uuid v1.5.0
	github.com/klauspost/cpuid/v2 v2.0.9
	github.com/nu7hatch/gouuid v0.0.0-20131221200532-179d4d0c4d8d
	github.com/oklog/ulid/v2 v2.1.0
	github.com/redis/go-redis/v9 v9.7.3
	github.com/rs/xid v1.5.0
	github.com/sony/sonyflake v1.2.0
	github.com/stretchr/testify v1.11.1
	go.uber.org/goleak v1.3.0
	golang.org/x/sys v0.37.0
	golang.org/x/text v0.3.8
)

require (
	github.com/cespare/xxhash/v2 v2.2.0 // indirect
	github.com/davecgh/go-spew v1.1.1 // indirect
	github.com/dgryski/go-rendezvous v0.0.0-20200823014737-9f7001d12a5f // indirect
	github.com/kr/text v0.2.0 // indirect
	github.com/pmezard/go-difflib v1.0.0 // indirect
	github.com/rogpeppe/go-internal v1.16.0 // indirect
	gopkg.in/yaml.v3 v3.0.1 // indirect
)
