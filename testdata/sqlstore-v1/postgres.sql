CREATE TABLE IF NOT EXISTS snowguid_stores (
  name TEXT NOT NULL PRIMARY KEY,
  format BIGINT NOT NULL,
  layout TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS snowguid_workers (
  name TEXT NOT NULL,
  worker BIGINT NOT NULL,
  mark_ms BIGINT NOT NULL,
  floor_ms BIGINT NOT NULL,
  token TEXT NOT NULL,
  holder TEXT NOT NULL,
  reach_ms BIGINT NOT NULL,
  PRIMARY KEY (name, worker)
);
