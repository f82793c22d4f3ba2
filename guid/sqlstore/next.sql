-- The sequence snowguid_last_id holds the last ID, so nextval usually gives the next one. No ID repeats
-- as long as no setval puts the sequence below an ID that has been returned. Three rules see to that:
-- 1. Only the holder of the lock calls setval, and with a value above the last one that it read.
--    The upgrade from release 0.3.0 is the one exception. It runs before any call can use this sequence.
-- 2. A call outside the lock makes one nextval. It keeps the result only if that has this worker and
--    the present tick, and otherwise waits for the lock.
-- 3. Other workers' IDs lie between this worker's IDs of one tick and the next. Calls outside the lock
--    stop in that gap, by rule 2, so they cannot overtake a setval. If the gap is small, or if one
--    nextval takes many values, as with a cache, every call takes the lock.
--
-- The function has its owner's rights, so a caller's search_path must not choose what it runs. Setting
-- the path would add a third to each call. So until the inner block sets it, every name has its schema.
DECLARE
  mode pg_catalog.text := coalesce(pg_catalog.current_setting('{modeSetting}', true), ''); -- lasts for the transaction
  id bigint;
BEGIN
  IF mode OPERATOR(pg_catalog.=) '' THEN
    -- This is the transaction's first call. Reading the sequence waits for any ALTER SEQUENCE, and
    -- then keeps others out until the transaction ends.
    id := pg_catalog.pg_sequence_last_value(%1$L);
    DECLARE
      options CONSTANT pg_catalog.record := pg_catalog.pg_sequence_parameters(%1$L::pg_catalog.regclass);
    BEGIN
      -- A call that waited for a change of worker is still in the former function, so it asks the new
      -- one. The sequence's START is the present worker. The source is slow to read, and only confirms
      -- the change. Claims read the list of workers below, and avoid them.
      IF options.start_value OPERATOR(pg_catalog.<>) {worker} THEN
        IF pg_catalog.strpos(pg_catalog.pg_get_functiondef(pg_catalog.to_regprocedure(%4$L)),
          'snowguid workers %3$s of {layout}') OPERATOR(pg_catalog.=) 0
        THEN
          RETURN %4$s;
        END IF;
      END IF;
      mode := pg_catalog.set_config('{modeSetting}', CASE
        WHEN options.cache_size OPERATOR(pg_catalog.=) 1 AND options.increment OPERATOR(pg_catalog.=) 1
        THEN 'unlocked' ELSE 'locked' END, true);
    END;
    -- nextval seldom writes to the WAL, and a commit that wrote nothing flushes nothing. setval always
    -- writes. It would break rule 1 on snowguid_last_id, so it has a sequence whose value means nothing.
    id := pg_catalog.setval(%2$L, 1);
  END IF;
  IF {gapIsWide} AND mode OPERATOR(pg_catalog.=) 'unlocked' THEN
    id := pg_catalog.nextval(%1$L);
    IF (id OPERATOR(pg_catalog.>>) {sequenceBits}) OPERATOR(pg_catalog.=) (
      {tickNow}::bigint
      OPERATOR(pg_catalog.<<) {workerBits} OPERATOR(pg_catalog.|) {worker})
    THEN
      RETURN id;
    END IF;
  END IF;

  -- In this block, RAISE SQLSTATE 'SG000' means "return id". Leaving by an error restores the path and
  -- releases the lock. Otherwise an open transaction would block every other caller.
  DECLARE
    tick bigint;
    last bigint;
    last_tick bigint;
    path pg_catalog.text;
  BEGIN
    path := pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    IF NOT pg_try_advisory_xact_lock({callLock}) THEN
      PERFORM pg_advisory_xact_lock({callLock});
    END IF;
    LOOP
      last := coalesce(pg_sequence_last_value(%1$L), 0);
      last_tick := (last - {workerField}) >> {tickShift}; -- a gap counts as part of the tick before it
      tick := {tickNow};
      EXIT WHEN tick NOT BETWEEN 0 AND {lastTick};
      IF {gapIsWide} AND mode = 'unlocked' AND id >> {tickShift} >= tick AND id & {workerMask} = {workerField} THEN
        RAISE SQLSTATE 'SG000'; -- the latest nextval will do
      END IF;

      IF last_tick >= tick AND last & {workerMask} = {workerField} AND last & {sequenceField} <> {sequenceField} THEN
        -- The last ID's tick has room. It is the present tick, or a later one if the clock has stepped back.
        IF {gapIsWide} AND mode = 'unlocked' THEN
          id := nextval(%1$L);
          CONTINUE; -- to check it, since calls outside the lock may have used up the room
        END IF;
        id := last + {step};
      ELSE
        -- A new tick starts at a pseudo-random number in its lower half, or at 0 after a full tick.
        id := CASE WHEN last_tick < tick THEN (hashfloat8({secondsNow}) & {spreadMask})::bigint * {step} ELSE 0 END;
        -- Wait for the clock to tick once in two cases. After a full tick, that keeps IDs from gaining on
        -- the clock. And a last ID that is old may come from a restore, which hides the present tick's IDs.
        IF last_tick >= tick OR last_tick < tick - {oldAfterTicks} THEN
          WHILE {tickNow} = tick LOOP END LOOP; -- pg_sleep would sleep for the whole length of a step back
          tick := greatest({tickNow}, tick + 1, last_tick + 1);
          EXIT WHEN tick > {lastTick};
        END IF;
        id := (tick << {tickShift}) | {workerField} | id;
      END IF;
      -- Only nextval points lastval() at this sequence. If it gives id and caches nothing, setval is not
      -- needed, which saves a write to the WAL. Otherwise setval also gives back the cached values.
      id := CASE WHEN nextval(%1$L) = id AND pg_sequence_last_value(%1$L) = id THEN id ELSE setval(%1$L, id) END;
      RAISE SQLSTATE 'SG000';
    END LOOP;
    RAISE 'snowguid_next: it is %%, and the layout lasts from {epoch} to {expires}', clock_timestamp();
  EXCEPTION WHEN SQLSTATE 'SG000' THEN
    RETURN id;
  END;
END
