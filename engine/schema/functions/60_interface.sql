-- Stores a definition and the result of this moment. The leader installs the triggers, because doing
-- so in the caller's transaction would deadlock with writers; it then publishes what changed meanwhile.
-- For the caller of a wrapper, checking and running the query are left to the leader too.
CREATE OR REPLACE FUNCTION pgr.register(id text, query text, mode text, audience jsonb, is_public boolean, bypass_rls boolean, path text)
RETURNS jsonb LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    wanted pgr.definitions;
    runs_here boolean := pgr.caller_is_admin();
    statement text;
    resolved json;
    warning text;
    first_columns jsonb;
    first_rows text[];
    is_seed boolean;
    longest bigint := coalesce((SELECT (settings ->> 'max_query_length')::bigint FROM pgr.installation), 2048);
    allowed bigint := (SELECT settings -> 'max_results' FROM pgr.installation);
BEGIN
    IF length(id) > 64 THEN
        PERFORM pgr.refuse('QUERY_ID_TOO_LONG', format('the query id has %s characters, and the limit is 64', length(id)));
    ELSIF id IS NULL OR id COLLATE "C" !~ '^[A-Za-z0-9_-]+$' THEN
        PERFORM pgr.refuse('INVALID_QUERY_ID', 'a query id is 1 to 64 of A-Z, a-z, 0-9, "_" and "-"');
    ELSIF length(query) > longest THEN
        PERFORM pgr.refuse('QUERY_TOO_LONG', format('the query has %s characters, and the limit is %s; move part of it into a view', length(query), longest));
    ELSIF mode IS NULL OR mode NOT IN ('delta', 'notify') THEN
        PERFORM pgr.refuse('INVALID_ARGUMENTS', format('the mode is %L; it must be ''delta'' or ''notify''', mode));
    ELSIF jsonb_typeof(audience) <> 'object' OR audience = '{}' THEN
        PERFORM pgr.refuse('INVALID_ARGUMENTS', 'an audience is a JSON object with at least one key');
    ELSIF audience IS NOT NULL AND is_public THEN
        PERFORM pgr.refuse('INVALID_ARGUMENTS', 'a subscription is public or has an audience, not both');
    END IF;
    IF runs_here THEN
        statement := pgr.one_statement(coalesce(query, ''), path);
        resolved := pgr.resolve(statement, path, (SELECT oid FROM pg_roles WHERE rolname = current_user), for_service => false);
    END IF;
    wanted := jsonb_populate_record(wanted, jsonb_build_object(
        'query_id', id, 'query', coalesce(query, ''), 'mode', mode, 'audience', audience, 'public', coalesce(is_public, false), 'role', '',
        'bypass_rls', coalesce(bypass_rls, false), 'search_path', path, 'on_channel', true,
        'num_tables', resolved -> 'tables'));
    IF mode = 'delta' AND audience IS NULL AND NOT wanted.public THEN
        warning := resolved ->> 'warning';
    END IF;
    IF pgr.version_of(wanted) IS NULL THEN
        IF (SELECT count(*) FROM pgr.definitions WHERE query_id <> id) >= allowed THEN
            PERFORM pgr.refuse('LIMIT_REACHED', format('the limit of %s live results is reached; unsubscribe from some', allowed));
        END IF;
        IF runs_here THEN
            SELECT * INTO first_columns, first_rows FROM pgr.run(statement, path, mode = 'delta');
        END IF;
        -- Every leader would fail on loading text that has no form in UTF-8.
        BEGIN
            PERFORM convert_to(concat(wanted, first_columns, first_rows), 'UTF8') WHERE getdatabaseencoding() <> 'UTF8';
        EXCEPTION WHEN data_exception THEN
            PERFORM pgr.refuse('QUERY_FAILED', SQLERRM);
        END;
        wanted.version := pgr.define(wanted);
        -- The leader sees only who may read the rows later, after any migration. Rows that may be private are left out, with their count.
        is_seed := runs_here AND (mode = 'notify' OR (warning IS NULL AND NOT (resolved ->> 'private')::boolean));
        BEGIN
            PERFORM pgr.store_part(wanted.version, 0,
                CASE WHEN cardinality(first_rows) = 0 OR NOT is_seed THEN '' ELSE E'+\t' || array_to_string(first_rows, E'\n+\t') END,
                first_columns, CASE WHEN is_seed THEN cardinality(first_rows) END);
        EXCEPTION WHEN unique_violation THEN
            NULL; -- another caller has just stored the same definition, and the pieces of two results must not mix
        END;
    END IF;
    IF warning IS NOT NULL THEN
        RAISE WARNING '%', warning;
    END IF;
    RETURN jsonb_strip_nulls(jsonb_build_object('status', 'subscribed', 'query_id', id, 'mode', mode, 'tables', wanted.num_tables, 'warning', warning));
END $$;

-- It does not pin search_path, because it must read the caller's. Its body was bound when it was created.
CREATE OR REPLACE FUNCTION pgr.subscribe(p_query_id text, p_query text, p_mode text = 'delta', p_audience jsonb = NULL,
                                         p_public boolean = false, p_bypass_rls boolean = false)
RETURNS jsonb LANGUAGE sql SECURITY DEFINER
RETURN pgr.register(p_query_id, p_query, p_mode, p_audience, p_public, p_bypass_rls, pgr.callers_path());

CREATE OR REPLACE FUNCTION pgr.unsubscribe(p_query_id text) RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN pgr.undefine(p_query_id, NULL);

CREATE OR REPLACE FUNCTION pgr.raise_no_result(id text) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format(
        '%L has no stored result yet; check that it is committed, that the service is running, and that pgreactive list shows no error', id);
END $$;

-- Raises an error that the leader has stored. Given NULL it does nothing.
CREATE OR REPLACE FUNCTION pgr.raise_failure(error jsonb) RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgr.refuse('QUERY_FAILED', 'the query is failing: ' || CASE WHEN pgr.caller_is_admin() THEN error ->> 'message'
        ELSE concat('only an admin may read the message', ' of SQLSTATE ' || (error ->> 'sqlstate')) END); -- it can quote others' rows
END $$;

-- Why the leader cannot compile a version of a definition, or NULL. A body in SQL would keep pgr.seal from altering the column.
CREATE OR REPLACE FUNCTION pgr.compile_error(version bigint) RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT pgr.event_body(body_id, body)::jsonb #> '{subscription,error}' FROM pgr.events
            WHERE gen = -compile_error.version AND kind = 'described' ORDER BY id DESC LIMIT 1);
END $$;

-- Waits for the leader's first result. Volatile, so that under READ COMMITTED each statement sees later commits.
CREATE OR REPLACE FUNCTION pgr.await_result(definition pgr.definitions) RETURNS jsonb
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + '5 s';
    may_come boolean := current_setting('transaction_isolation') = 'read committed' AND definition.subscribed_at < transaction_timestamp();
BEGIN
    WHILE NOT EXISTS (SELECT FROM pgr.events WHERE version = definition.version) LOOP
        PERFORM pgr.raise_failure(pgr.compile_error(definition.version));
        IF NOT may_come OR clock_timestamp() > deadline THEN
            PERFORM pgr.raise_no_result(definition.query_id);
        END IF;
        PERFORM pg_sleep(0.005);
    END LOOP;
    RETURN pgr.read_result(definition.query_id);
END $$;

-- Stable, so that it reads the events and the snapshot at one moment. It sends no notice, since a printed plan could quote rows.
CREATE OR REPLACE FUNCTION pgr.read_result(p_query_id text) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET client_min_messages = error AS $$
DECLARE
    definition pgr.definitions;
    base pgr.events;
    head jsonb;
    status jsonb;
    last_seq bigint;
    deltas text[];
    columns jsonb;
    rows text[];
    is_private_first_result boolean := false;
BEGIN
    SELECT * INTO definition FROM pgr.definitions WHERE query_id = p_query_id;
    IF NOT FOUND THEN
        PERFORM pgr.refuse('UNKNOWN_QUERY_ID', format('there is no subscription %L', p_query_id));
    ELSIF definition.parameters IS NOT NULL OR definition.settings IS NOT NULL OR definition.role <> '' THEN
        PERFORM pgr.refuse('INVALID_ARGUMENTS', format('%L is a template, whose result depends on the caller; fetch it over gRPC', p_query_id));
    ELSIF definition.mode = 'notify' AND NOT pgr.caller_is_admin() THEN
        PERFORM pgr.refuse('INVALID_ARGUMENTS', format(
            '%L is in notify mode, which stores no rows, and only a role that may call pgr.subscribe can run its query; subscribe in delta mode', p_query_id));
    END IF;
    SELECT * INTO base FROM pgr.events WHERE version = definition.version ORDER BY id DESC LIMIT 1;
    IF FOUND THEN
        head := pgr.event_body(base.body_id, base.body)::jsonb -> 'head';
        columns := head -> 'columns';
    ELSE
        PERFORM pgr.raise_failure(pgr.compile_error(definition.version));
        SELECT s.id, 0, 0, s.id, s.columns, s.row_count IS NULL
        INTO base.gen, base.seq, base.id, base.snapshot, columns, is_private_first_result
        FROM pgr.snapshots s WHERE s.id = definition.version AND piece = 0;
        IF (NOT FOUND OR is_private_first_result) AND NOT pgr.caller_is_admin() THEN
            RETURN pgr.await_result(definition);
        ELSIF NOT FOUND THEN
            PERFORM pgr.raise_no_result(p_query_id);
        END IF;
    END IF;
    SELECT coalesce(max(seq), 0), coalesce(array_agg(pgr.event_body(body_id, body) ORDER BY id) FILTER (WHERE kind = 'delta'), '{}'),
           (array_agg(pgr.event_body(body_id, body) ORDER BY id DESC) FILTER (WHERE kind IN ('status', 'snapshot')))[1]::jsonb -> 'status'
    INTO last_seq, deltas, status FROM pgr.events WHERE gen = base.gen AND id >= base.id;
    PERFORM pgr.raise_failure(status -> 'error');
    -- A private first result was not stored. No delta follows it, so a fresh run can take its place.
    IF definition.mode = 'notify' OR is_private_first_result THEN
        SELECT * INTO columns, rows FROM pgr.run(pgr.one_statement(definition.query, definition.search_path), definition.search_path, true);
    ELSE
        rows := pgr.replay(base.snapshot, deltas, head @> '{"ordered": true}');
    END IF;
    -- Parsing one text takes half the time of nesting jsonb values, each of which is copied into the next.
    RETURN format('{"gen":%s,"seq":%s,"rows":[%s]}', base.gen, last_seq, pgr.json_rows(rows, columns));
END $$;

-- It is in SQL, because a role that may call a function in PL/pgSQL can have that compiled with types of its own.
CREATE OR REPLACE FUNCTION pgr.fetch(p_query_id text) RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN pgr.read_result(p_query_id);

CREATE OR REPLACE VIEW pgr.subscriptions AS
SELECT query_id, query AS query_text, num_tables, subscribed_at,
       coalesce((SELECT seq FROM pgr.events
                 WHERE gen = (SELECT e.gen FROM pgr.events e WHERE e.version = d.version ORDER BY e.id DESC LIMIT 1)
                 ORDER BY id DESC LIMIT 1), 0) AS invalidation_count,
       mode, audience
FROM pgr.definitions d;

CREATE OR REPLACE FUNCTION pgr.get_subscriptions() RETURNS SETOF pgr.subscriptions
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS 'SELECT * FROM pgr.subscriptions ORDER BY query_id';

CREATE OR REPLACE FUNCTION pgr.stats() RETURNS TABLE (metric text, value bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    VALUES ('active_subscriptions', (SELECT count(*) FROM pgr.definitions)),
           ('max_subscriptions', (SELECT (settings -> 'max_results')::bigint FROM pgr.installation)),
           ('total_subscribes', (SELECT last_value FROM pgr.subscribes)),
           ('total_unsubscribes', (SELECT last_value FROM pgr.unsubscribes)),
           ('total_invalidations', (SELECT coalesce(max(invalidations), 0) FROM pgr.leader)),
           ('total_recomputes', (SELECT coalesce(max(recomputes), 0) FROM pgr.leader))
$$;
