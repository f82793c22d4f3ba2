CREATE TABLE IF NOT EXISTS snowguid_stores (
  name TEXT NOT NULL PRIMARY KEY,
  format INTEGER NOT NULL,
  layout TEXT NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS snowguid_workers (
  name TEXT NOT NULL,
  worker INTEGER NOT NULL,
  mark_ms INTEGER NOT NULL,
  floor_ms INTEGER NOT NULL,
  token TEXT NOT NULL,
  holder TEXT NOT NULL,
  reach_ms INTEGER NOT NULL,
  PRIMARY KEY (name, worker)
) STRICT;
