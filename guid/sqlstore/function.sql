-- Creates snowguid_next(), snowguid_time() and snowguid_min_id() in the current schema, with worker
-- {worker}. Use that worker in one database only: two would repeat each other's IDs.
-- This is one statement, so that a refusal changes nothing.
DO $install$
DECLARE
  here CONSTANT regnamespace := quote_ident(current_schema());
  last_id CONSTANT text := here || '.snowguid_last_id';
  flush CONSTANT text := here || '.snowguid_flush';
  workers bigint[] := '{}'; -- all that this schema's function has used, the latest first
  owner regrole := quote_ident(current_user);
  unchanged boolean := false;
  installed record;
  store record;
  taken record;
  sequence_comment text;
  freed boolean;
  user_table regclass;
  old_sum bigint;
BEGIN
  IF here IS NULL THEN
    RAISE 'snowguid: no schema of the search_path exists';
  END IF;
  IF current_setting('transaction_isolation') NOT LIKE 'read %' THEN
    RAISE 'snowguid: this transaction cannot see new claims or installations; begin it with SET TRANSACTION ISOLATION LEVEL READ COMMITTED';
  END IF;
  PERFORM pg_advisory_xact_lock({installLock});

  FOR installed IN
    SELECT *, prosrc LIKE '% of {layout}''%' AS current, prosrc LIKE '{oldBody}' AS old
    FROM ({installed}) AS functions
  LOOP
    IF installed.pronamespace <> here THEN
      IF {worker} = ANY (installed.workers) AND (installed.current OR installed.old) THEN
        RAISE 'snowguid: worker {worker} is in use: call %.snowguid_next(), or choose another worker', installed.pronamespace::regnamespace;
      END IF;
    ELSIF NOT (installed.current OR installed.old) THEN
      RAISE 'snowguid: %.snowguid_next() has another layout than {layout}, and their IDs could collide', here;
    ELSIF {worker} = ANY (installed.workers[2:]) THEN
      RAISE 'snowguid: snowguid_next() has left worker {worker} for worker %, and going back could repeat IDs', installed.workers[1];
    ELSE
      workers := installed.workers;
      owner := installed.proowner;
      unchanged := installed.current AND workers[1] = {worker};
    END IF;
  END LOOP;
  -- A sequence outlasts a dropped function, and its comment names the layout.
  FOR sequence_comment IN
    SELECT obj_description(oid, 'pg_class') FROM pg_class WHERE relnamespace = here AND relname IN ('snowguid_last_id', 'snowguid_base')
  LOOP
    IF sequence_comment LIKE '% of epoch=%' AND sequence_comment NOT LIKE '% of {layout}' THEN
      RAISE 'snowguid: snowguid_next() has served another layout, whose IDs could collide: %', sequence_comment;
    END IF;
  END LOOP;

  -- No generator may hold the worker. This takes a lock and then reads the stores' rows. A claim writes
  -- its row and then looks for the lock and the function. So at least one of the two sees the other.
  -- A rerun with the same worker adds no risk, so it refuses only for a holder that it can see.
  PERFORM pg_advisory_xact_lock({workerLockClass}, {workerLock});
  FOR store IN
    SELECT oid::regclass AS rows, pg_has_role(relowner, current_user, 'MEMBER') AND has_table_privilege(oid, 'UPDATE') AS trusted,
      has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT') AND NOT row_security_active(oid) AS readable
    FROM pg_class WHERE relname = 'snowguid_workers' AND relkind IN ('r', 'p') AND relpersistence <> 't'
      AND oid IN (SELECT attrelid FROM pg_attribute WHERE attname = 'mark_ms')
  LOOP
    IF NOT store.readable THEN
      CONTINUE WHEN unchanged;
      RAISE 'snowguid: cannot tell whether a generator holds worker {worker}; grant % SELECT on %, with no row security, and USAGE on its schema',
        current_user, store.rows;
    END IF;
    -- The rows with no name are the store's own. Their mark is the end of a pause in claims.
    FOR taken IN EXECUTE format($rows$SELECT name, token, mark_ms, mark_ms - {secondsNow} * 1000 AS ahead_ms
      FROM %s WHERE name = '' OR worker = {worker} AND mark_ms <> {forever}$rows$, store.rows)
    LOOP
      IF taken.name = '' THEN
        CONTINUE WHEN unchanged OR taken.ahead_ms NOT BETWEEN 0 AND {longestPause};
        RAISE 'snowguid: % may have lost the rows of running generators; try again in % s', store.rows, ceil(taken.ahead_ms / 1000);
      ELSIF taken.ahead_ms >= 0 THEN
        RAISE 'snowguid: worker {worker} is held by a generator of store "%", or may have IDs up to %; choose another worker',
          taken.name, to_timestamp(taken.mark_ms / 1000.0);
      ELSIF taken.token <> '' AND NOT unchanged THEN
        -- The lease has run out, but its holder may only be slow. Without its token it cannot renew.
        -- An UPDATE runs the table's triggers with this role's rights, so the owner must have those already.
        IF store.trusted THEN
          EXECUTE format($rows$UPDATE %s SET token = '', holder = '' WHERE name = $1 AND worker = {worker} AND token = $2 RETURNING true$rows$,
            store.rows) INTO freed USING taken.name, taken.token;
          CONTINUE WHEN freed;
        END IF;
        RAISE 'snowguid: a generator of store "%" has not released worker {worker}; if its process has ended, run guidd reset', taken.name;
      END IF;
    END LOOP;
  END LOOP;

  IF to_regclass(last_id) IS NULL THEN
    EXECUTE format('CREATE SEQUENCE %s START {worker} INCREMENT {step} MINVALUE 0 MAXVALUE {lastID}; ALTER SEQUENCE %1$s OWNER TO %s', last_id, owner);
  ELSIF NOT unchanged THEN
    -- This waits for the open transactions that have called the function. Other calls queue behind it,
    -- inside the former function, and START tells them of the change.
    EXECUTE format('ALTER SEQUENCE %s START {worker} INCREMENT {step}', last_id);
  END IF;
  IF to_regclass(flush) IS NULL THEN
    EXECUTE format('CREATE SEQUENCE %s; ALTER SEQUENCE %1$s OWNER TO %s', flush, owner);
  END IF;
  EXECUTE format('COMMENT ON SEQUENCE %s IS %L', last_id, 'The last ID of {layout}');
  EXECUTE format('GRANT SELECT ON SEQUENCE %s TO PUBLIC', last_id); -- for lastval() and currval()

  -- Release 0.3.0 kept the tick and the sequence number as the sum of two sequences. They are dropped,
  -- so that a call which has already entered its function fails, and cannot repeat an ID. Inserts are
  -- spared that: they wait for their table, and then find the new function.
  IF to_regclass(here || '.snowguid_base') IS NOT NULL THEN
    FOR user_table IN
      SELECT c.oid FROM pg_class c
      WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND has_table_privilege(c.oid, 'UPDATE') AND c.oid IN (
        SELECT adrelid FROM pg_attrdef a JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = a.oid
        WHERE refclassid = 'pg_proc'::regclass AND refobjid = to_regprocedure(here || '.snowguid_next()')) ORDER BY c.oid
    LOOP
      EXECUTE format('LOCK TABLE %s IN SHARE MODE', user_table);
    END LOOP;
    EXECUTE format('ALTER SEQUENCE %s.snowguid_base CACHE 1; ALTER SEQUENCE %1$s.snowguid_counter CACHE 1', here); -- stops other calls
    EXECUTE format('SELECT c.last_value + b.last_value FROM %s.snowguid_counter c, %1$s.snowguid_base b', here) INTO old_sum;
    PERFORM setval(last_id, greatest(pg_sequence_last_value(last_id), (old_sum >> {sequenceBits} << {tickShift}) | {workerField} | {sequenceField}));
    EXECUTE format('DROP SEQUENCE %s.snowguid_base, %1$s.snowguid_counter', here);
  END IF;

  -- The function has its owner's rights, so callers need none that would let them set the sequence back.
  EXECUTE format('CREATE OR REPLACE FUNCTION %s.snowguid_next() RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS %L', here, format($body$
{next}$body$, last_id, flush, array_to_string({worker}::bigint || array_remove(workers, {worker}::bigint), ','), here || '.snowguid_next()'));

  EXECUTE format('CREATE OR REPLACE FUNCTION %s.snowguid_time(id bigint) RETURNS timestamptz LANGUAGE plpgsql
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS %L', here, $body$
DECLARE
  -- Rounded up, so that the time stays inside the ID's tick.
  microseconds CONSTANT bigint := div((id >> {tickShift})::numeric * {tickNanoseconds} + {epochNanoseconds} + 999, 1000);
BEGIN
  IF id NOT BETWEEN 0 AND {lastID} THEN
    RAISE numeric_value_out_of_range USING MESSAGE = format('snowguid_time: %s is outside 0..{lastID}', id);
  END IF;
  RETURN to_timestamp({epochSeconds} + microseconds / 1000000) + microseconds % 1000000 * interval '1 microsecond';
END
$body$);

  EXECUTE format('CREATE OR REPLACE FUNCTION %s.snowguid_min_id(t timestamptz) RETURNS bigint LANGUAGE plpgsql
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS %L', here, $body$
DECLARE
  nanoseconds CONSTANT numeric := (extract(epoch FROM t) - ({epochSeconds})) * 1000000000 - {epochNanoseconds};
BEGIN
  RETURN least(div(least(greatest(nanoseconds, 0), {lifetimeNanoseconds}), {tickNanoseconds}) * {idsPerTick}, 9223372036854775807);
END
$body$);
  EXECUTE format('ALTER FUNCTION %s.snowguid_time(bigint) OWNER TO %s; ALTER FUNCTION %1$s.snowguid_min_id(timestamptz) OWNER TO %2$s', here, owner);

  -- Start above the present tick, which the worker's last holder may have used, wherever the clock goes.
  PERFORM pg_sleep({tickSeconds});
  EXECUTE format('SELECT %s.snowguid_next()', here);
END
$install$;
