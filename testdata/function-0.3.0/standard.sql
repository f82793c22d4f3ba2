-- Creates snowguid_next() in the current schema. Run it in one database only: two would repeat each
-- other's IDs. It is one statement, so that a refusal changes nothing.
DO $install$
DECLARE
  label CONSTANT text := 'worker 31 of epoch=2017-05-27T08:52:35.25Z tick=1ms bits=time:41,worker:10,sequence:12';
  counter CONSTANT text := format('%I.snowguid_counter', current_schema());
  base CONSTANT text := format('%I.snowguid_base', current_schema());
  other record;
BEGIN
  PERFORM pg_advisory_xact_lock(8317708120427424101);
  FOR other IN
    SELECT relnamespace::regnamespace AS schema, obj_description(oid, 'pg_class') AS label
    FROM pg_class WHERE relname = 'snowguid_base'
  LOOP
    IF other.schema <> quote_ident(current_schema())::regnamespace THEN
      IF other.label = label THEN
        RAISE 'worker 31 is in use: call %.snowguid_next(), or reserve another worker', other.schema;
      END IF;
    ELSIF split_part(other.label, ' of ', 2) <> split_part(label, ' of ', 2) THEN
      RAISE 'snowguid_next() has served another layout, whose IDs could collide: %', other.label;
    END IF;
  END LOOP;

  -- An ID's tick and sequence number are counter + base. Each call raises the counter, and the base
  -- is raised to keep up with the clock. Neither ever falls, so a sum never repeats, provided that the
  -- base did not change while the counter was read. One sequence would need a lock around every call,
  -- since nextval races with setval; that took 3.4 microseconds an ID, against 2.1.
  EXECUTE format('CREATE SEQUENCE IF NOT EXISTS %s', counter);
  EXECUTE format('CREATE SEQUENCE IF NOT EXISTS %s MINVALUE 0', base);
  EXECUTE format('COMMENT ON SEQUENCE %s IS %L', base, label);

  -- It has its owner's rights, so callers need none that would let them set a sequence back.
  EXECUTE format('CREATE OR REPLACE FUNCTION snowguid_next() RETURNS bigint LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS %L', format($body$
DECLARE
  tick bigint := floor((date_part('epoch', clock_timestamp()) - 1495875155.2500000) / 0.001);
  base bigint;
  next bigint;
  seen bigint;
BEGIN
  LOOP
    base := coalesce(pg_sequence_last_value(%2$L), 0);
    next := nextval(%1$L) + base;
    CONTINUE WHEN base <> coalesce(pg_sequence_last_value(%2$L), 0);
    -- The usual case, which takes no lock: the sum is in this tick, and the transaction has called before.
    EXIT WHEN next >> 12 = tick AND tick <= 2199023255551 AND current_setting('snowguid.logged', true) = 'on';

    IF tick < 0 OR greatest(tick, next >> 12) > 2199023255551 THEN
      RAISE 'snowguid_next: it is %%, and the layout lasts from 2017-05-27T08:52:35Z to 2087-02-01T00:40:10Z', clock_timestamp();
    END IF;
    -- The error that ends this block releases the lock, as a cancellation does. Otherwise an open
    -- transaction would block every other caller.
    BEGIN
      PERFORM pg_advisory_xact_lock(8317708120427424100);
      IF next >> 12 < tick THEN
        -- Make the next sum a pseudo-random one in the lower half of this tick.
        base := base + (tick << 12) + (hashfloat8(date_part('epoch', clock_timestamp())) & 2047) - (next + 1);
      ELSE
        -- After a tick is used up, wait for the clock to tick once, so that IDs never gain on it.
        -- pg_sleep would sleep for the whole length of a step back.
        seen := floor((date_part('epoch', clock_timestamp()) - 1495875155.2500000) / 0.001);
        IF next >> 12 = seen + 1 OR (next >> 12 > seen AND next & 4095 = 0) THEN
          WHILE floor((date_part('epoch', clock_timestamp()) - 1495875155.2500000) / 0.001) = seen LOOP END LOOP;
        END IF;
      END IF;
      -- nextval seldom writes to the WAL, and a commit that wrote nothing flushes nothing. setval
      -- always writes, so each transaction comes here once, even if the base is to stay.
      PERFORM setval(%2$L, greatest(base, coalesce(pg_sequence_last_value(%2$L), 0)));
      RAISE SQLSTATE 'SG000';
    EXCEPTION WHEN SQLSTATE 'SG000' THEN
      PERFORM set_config('snowguid.logged', 'on', true);
    END;
    EXIT WHEN next >> 12 >= tick;
  END LOOP;
  RETURN ((next >> 12) << 22) | ((next & 4095) << 0) | 126976;
END
$body$, counter, base));

  -- Start above the present tick, which the worker's last holder may have used, wherever the clock goes.
  PERFORM pg_sleep(0.001);
  EXECUTE format('SELECT %I.snowguid_next()', current_schema());
END
$install$;
