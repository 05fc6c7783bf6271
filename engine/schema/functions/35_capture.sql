CREATE OR REPLACE FUNCTION pgr.has_timescaledb() RETURNS boolean LANGUAGE sql STABLE
RETURN to_regnamespace('_timescaledb_catalog') IS NOT NULL;

-- Why a table must have no triggers of ours, or NULL.
CREATE OR REPLACE FUNCTION pgr.why_unwatchable(relation oid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target record;
BEGIN
    SELECT relname, nspname, amname INTO target
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_am a ON a.oid = relam WHERE c.oid = relation;
    IF target.nspname IN ('pg_catalog', 'information_schema', 'pgr') THEN
        RETURN 'a table of the system takes no triggers';
    ELSIF target.amname <> 'heap' THEN
        RETURN format('the access method %I may not support triggers', target.amname);
    END IF;
    IF EXISTS (SELECT FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
               WHERE tgrelid = relation AND tgname IN ('pgr_insert', 'pgr_update', 'pgr_delete', 'pgr_truncate') AND pronamespace <> 'pgr'::regnamespace) THEN
        RETURN 'a trigger of yours is named pgr_insert, pgr_update, pgr_delete or pgr_truncate; rename it';
    END IF;
    -- TimescaleDB copies a trigger to each new chunk with the owner's rights, within the application's INSERT.
    IF pgr.has_timescaledb() THEN
        IF EXISTS (SELECT FROM _timescaledb_catalog.hypertable WHERE (schema_name, table_name) = (target.nspname, target.relname))
           OR EXISTS (SELECT FROM _timescaledb_catalog.chunk WHERE (schema_name, table_name) = (target.nspname, target.relname)) THEN
            RETURN 'triggers on a TimescaleDB hypertable could fail its inserts';
        END IF;
    END IF;
    RETURN NULL;
END $$;

-- A function that the triggers call outside their exception block, and that the service's role may not; or NULL.
CREATE OR REPLACE FUNCTION pgr.withheld_function() RETURNS regprocedure
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT needed FROM unnest(ARRAY[
            'pg_try_advisory_xact_lock_shared(integer, integer)', 'pg_current_xact_id()', 'txid_current()', 'pg_column_size("any")',
            'pg_stat_get_xact_tuples_inserted(oid)', 'pg_stat_get_xact_tuples_updated(oid)', 'pg_stat_get_xact_tuples_deleted(oid)'
        ]::regprocedure[]) needed
        WHERE NOT has_function_privilege(needed, 'EXECUTE') LIMIT 1);
END $$;

-- Whether some role's sessions in this database start with a temp_file_limit, or a role has been granted the right to set one.
CREATE OR REPLACE FUNCTION pgr.limits_temporary_files() RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_parameter_acl') IS NOT NULL THEN
        IF EXISTS (SELECT FROM pg_parameter_acl WHERE parname = 'temp_file_limit') THEN
            RETURN true;
        END IF;
    END IF;
    RETURN current_setting('temp_file_limit') <> '-1' OR EXISTS (
        SELECT FROM pg_db_role_setting, unnest(setconfig) setting
        WHERE starts_with(setting, 'temp_file_limit=') AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())));
END $$;

-- A NOTIFY into a full queue fails its transaction at the commit, and from half full it draws warnings.
-- Asking for the usage also frees the space that every listener has read.
CREATE OR REPLACE FUNCTION pgr.may_notify() RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    RETURN pg_catalog.pg_notification_queue_usage() OPERATOR(pg_catalog.<) 0.5;
END $$;

CREATE OR REPLACE FUNCTION pgr.try_notify(channel text, payload text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF pgr.may_notify() THEN
        PERFORM pg_catalog.pg_notify(channel, payload);
    END IF;
EXCEPTION WHEN insufficient_privilege THEN
    NULL;
END $$;

-- The rest serve the triggers, and run under a writer's search_path unless they set one.

-- PostgreSQL compresses a value, or moves it out, only in a row of over about 2,000 bytes. These three are inlined where they are called.
CREATE OR REPLACE FUNCTION pgr.is_large(value anyelement) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT pg_catalog.pg_column_size(value) OPERATOR(pg_catalog.>) 2000 OR pg_catalog.pg_column_compression(value) IS NOT NULL
$$;

-- The cell of a value that is only compared.
CREATE OR REPLACE FUNCTION pgr.digest(value anyelement, if_large bigint, seed bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN pgr.is_large(value) THEN if_large ELSE pg_catalog.hashtextextended(ROW(value)::pg_catalog.text COLLATE pg_catalog."C", seed) END
$$;

-- The cell of a value that is read back.
CREATE OR REPLACE FUNCTION pgr.prefixed(value anyelement, if_large bigint, prefix text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN pgr.is_large(value) THEN if_large::pg_catalog.text
                WHEN pg_catalog.pg_column_size(value) IS NOT NULL THEN pg_catalog.concat(prefix, value) END
$$;

-- Changes settings for the rest of the transaction, and returns what they were. Given NULL it does nothing.
CREATE OR REPLACE FUNCTION pgr.swap_settings(names text[], wanted text[]) RETURNS text[]
LANGUAGE plpgsql STRICT AS $$
DECLARE
    previous pg_catalog.text[];
BEGIN
    FOR i IN 1..pg_catalog.cardinality(names) LOOP
        previous[i] := pg_catalog.current_setting(names[i]);
        wanted[i] := pg_catalog.set_config(names[i], wanted[i], true);
    END LOOP;
    RETURN previous;
END $$;

-- Logs that anything in a table may have changed. The setting tells its triggers that the transaction need log no more.
CREATE OR REPLACE FUNCTION pgr.mark(relation oid, marked_setting text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO pgr.changes (xid, layout, relation) VALUES (pg_current_xact_id(), {{mark_entry}}, mark.relation);
    PERFORM set_config(marked_setting, 'on', true);
    {{ring}}
END $$;

-- A writer can have the plans of our INSERTs sent to it, with values that it may not read. Its writes are logged as marks.
CREATE OR REPLACE FUNCTION pgr.prints_plans() RETURNS boolean LANGUAGE sql STABLE
RETURN current_setting('debug_print_plan') = 'on';

-- Logs an entry of a heading, the old record and the new one, or a mark if there is none or it would be toasted.
-- It returns NULL, for the trigger to return.
-- The bulk setting is turned on when the transaction has logged too much.
CREATE OR REPLACE FUNCTION pgr.log_row(relation oid, entry text[], marked_setting text, bulk_setting text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    IF entry[2] OPERATOR(pg_catalog.=) entry[3] THEN
        INSERT INTO pgr.changes VALUES (pg_catalog.pg_current_xact_id(), {{unchanged_entry}}, relation, entry[1:1]);
    ELSIF pg_catalog.pg_column_size(entry) OPERATOR(pg_catalog.<=) {{max_entry_bytes}} AND NOT pgr.prints_plans() THEN
        INSERT INTO pgr.changes VALUES (pg_catalog.pg_current_xact_id(), {{rows_entry}}, relation, entry);
        {{ring}}
    ELSE
        PERFORM pgr.mark(relation, marked_setting);
        RETURN NULL;
    END IF;
    IF {{charge_is_due}} THEN
        IF pgr.charge(0) OR pgr.writes_too_many(relation, entry[2] IS NOT NULL, entry[3] IS NOT NULL) THEN
            PERFORM pgr.mark(relation, marked_setting), pg_catalog.set_config(bulk_setting, 'on', true);
        END IF;
    END IF;
    RETURN NULL;
END $$;

-- Logs an INSERT's records in as many entries as it takes for none to be toasted. It returns false if one record is too large.
CREATE OR REPLACE FUNCTION pgr.log_records(relation oid, heading text, added text[], summarised bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The heading's array has a header, and may have the count too.
    room constant integer := {{max_entry_bytes}} - octet_length(heading) - 64;
    taken integer := cardinality(added)::bigint * room / pg_column_size(added);
    rest integer := 1;
    records text[];
BEGIN
    WHILE rest <= cardinality(added) LOOP
        records := added[rest:rest + greatest(taken, 1) - 1];
        IF pg_column_size(records) <= room THEN
            INSERT INTO pgr.changes VALUES (pg_current_xact_id(), CASE WHEN summarised IS NULL THEN {{rows_entry}} ELSE {{summary_entry}} END, relation,
                CASE WHEN summarised IS NULL THEN ARRAY[heading] ELSE ARRAY[heading, ROW(CASE rest WHEN 1 THEN summarised ELSE 0 END)::text] END, records);
            rest := rest + cardinality(records);
        ELSIF taken > 1 THEN
            taken := taken * 3 / 4;
        ELSE
            RETURN false;
        END IF;
    END LOOP;
    RETURN true;
END $$;

-- Logs the records of an INSERT, or without a heading a mark. Summarised is set if they stand for so many rows.
CREATE OR REPLACE FUNCTION pgr.log_insert(relation oid, heading text, added text[], summarised bigint, marked_setting text, OUT nothing text)
LANGUAGE plpgsql AS $$
DECLARE
    bytes integer := pg_catalog.pg_column_size(added);
BEGIN
    IF heading IS NULL OR bytes OPERATOR(pg_catalog.>) 4194304 OR pgr.prints_plans() THEN
        PERFORM pgr.mark(relation, marked_setting);
        RETURN;
    ELSIF added[1] IS NULL THEN
        RETURN;
    ELSIF summarised IS NULL AND (bytes OPERATOR(pg_catalog.+) pg_catalog.pg_column_size(heading)) OPERATOR(pg_catalog.<=) {{max_entry_bytes}} THEN
        INSERT INTO pgr.changes VALUES (pg_catalog.pg_current_xact_id(), {{rows_entry}}, relation, ARRAY[heading], added);
    ELSIF NOT pgr.log_records(relation, heading, added, summarised) THEN
        PERFORM pgr.mark(relation, marked_setting);
        RETURN;
    END IF;
    {{ring}}
    IF {{charge_is_due}} OR bytes OPERATOR(pg_catalog.>) 1024 THEN
        IF pgr.charge(bytes) THEN
            PERFORM pgr.mark(relation, marked_setting);
        END IF;
    END IF;
END $$;

-- What a transaction has been charged: one for each entry, and for each KiB of an INSERT's.
CREATE OR REPLACE FUNCTION pgr.charged() RETURNS integer LANGUAGE sql STABLE
RETURN coalesce(substring(current_setting('pgr.logged', true) FROM '^[0-9]{1,9}$'), '0')::integer;

-- Charges a transaction for its entries, and returns whether it has logged too much.
-- Keeping a count is dear, so every hundredth entry pays for all. Without track_counts, each pays for itself.
CREATE OR REPLACE FUNCTION pgr.charge(bytes integer) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    entries constant integer := CASE WHEN NOT {{charge_is_due}} THEN 0 WHEN current_setting('track_counts')::boolean THEN 100 ELSE 1 END;
BEGIN
    RETURN set_config('pgr.logged', (pgr.charged() + entries + bytes / 1024)::text, true)::integer > {{max_entries}};
END $$;

-- Whether the rest of a statement will take its transaction past the limit. Row triggers fire at the end of a statement,
-- so the session's counters show all its rows. They may show earlier transactions' too, so it looks only once some are logged.
CREATE OR REPLACE FUNCTION pgr.writes_too_many(relation oid, removes boolean, adds boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pgr.charged() <> 200 THEN
        RETURN false;
    END IF;
    RETURN (
        SELECT sum(CASE WHEN NOT removes THEN pg_stat_get_xact_tuples_inserted(member)
                        WHEN NOT adds THEN pg_stat_get_xact_tuples_deleted(member)
                        ELSE pg_stat_get_xact_tuples_updated(member) END) - pg_stat_get_xact_tuples_inserted('pgr.changes'::regclass) > {{max_entries}}
        FROM (SELECT relation UNION SELECT inhrelid FROM pg_inherits WHERE inhparent IN (SELECT inhparent FROM pg_inherits WHERE inhrelid = relation)) m (member));
END $$;
