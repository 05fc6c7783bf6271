-- A row is cells joined by tabs, as in engine/result. A stored line is "+" or "-", a position if the
-- result is ordered, a tab and a row. Lines are joined by newlines.

CREATE OR REPLACE FUNCTION pgr.cell(value anyelement) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN pg_catalog.num_nulls(value) OPERATOR(pg_catalog.=) 1 THEN E'\\N'
        ELSE pg_catalog.replace(pg_catalog.replace(pg_catalog.replace(
            pg_catalog.concat(value) COLLATE pg_catalog."C", E'\\', E'\\s'), E'\t', E'\\t'), E'\n', E'\\n') END
$$;

-- The JSON text of a cell, as the channel spells it. NULL stands for a NULL cell.
CREATE OR REPLACE FUNCTION pgr.json_cell(cell text, kind text) RETURNS text LANGUAGE sql STABLE
RETURN coalesce(CASE
    WHEN kind = 'int' THEN cell
    WHEN kind = 'bool' THEN (cell = 't')::text
    WHEN kind IN ('float4', 'float8', 'numeric') AND cell NOT IN ('NaN', 'Infinity', '-Infinity') THEN cell
    WHEN strpos(cell, E'\\') = 0 THEN to_json(cell)::text
    ELSE to_json(replace(replace(replace(cell, E'\\t', E'\t'), E'\\n', E'\n'), E'\\s', E'\\'))::text END, 'null');

-- Rows as JSON objects, joined by commas.
CREATE OR REPLACE FUNCTION pgr.json_rows(rows text[], columns jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    names text[];
    members text;
    objects text;
BEGIN
    SELECT array_agg(c ->> 'name'),
           string_agg(format('%L, pgr.json_cell(cells[%s], %L), ', concat(CASE WHEN place > 1 THEN ',' END, c -> 'name', ':'),
                             place + 1, CASE WHEN NOT c ? 'delimiter' THEN c ->> 'kind' END), '' ORDER BY place)
    INTO names, members FROM jsonb_array_elements(columns) WITH ORDINALITY e (c, place);
    PERFORM pgr.require_distinct(names);
    -- The leading tab gives a row of one empty text a cell to find.
    EXECUTE format($sql$
        SELECT string_agg(array_to_string(ARRAY['{', %s '}'], ''), ',')
        FROM (SELECT string_to_array(E'\t' || unnest($1) COLLATE "C", E'\t', E'\\N') AS cells OFFSET 0) r $sql$, members)
    INTO objects USING rows;
    RETURN objects;
END $$;

CREATE OR REPLACE FUNCTION pgr.require_distinct(names text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgr.refuse('INVALID_QUERY', format('two columns are named "%s", and a JSON object can hold only one; rename one with AS', name))
    FROM unnest(names) name GROUP BY name HAVING count(*) > 1;
END $$;

-- Runs a checked query as the service would, within its limits. Nothing that the query does is kept.
CREATE OR REPLACE FUNCTION pgr.run(query text, path text, wants_rows boolean, OUT columns jsonb, OUT rows text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = on SET jit = off
SET DateStyle = 'ISO' SET IntervalStyle = postgres SET extra_float_digits = 1 SET bytea_output = hex AS $$
DECLARE
    settings jsonb := (SELECT settings FROM pgr.installation);
    row_limit bigint := settings -> 'max_row_bytes';
    result_limit bigint := settings -> 'max_result_bytes';
    nulls text := format(E'FROM (SELECT) nothing LEFT JOIN (%s\n) q', query);
    blank json;
    names text[];
    types oid[];
    aliases text;
    typeofs text;
    cells text;
    line text;
    size bigint := 0;
BEGIN
    rows := '{}';
    SET LOCAL transaction_read_only = on;
    PERFORM set_config('TimeZone', coalesce(settings ->> 'time_zone', current_setting('TimeZone')), true),
            set_config('search_path', pgr.with_temporary_last(path), true);
    EXECUTE format('SELECT pg_catalog.row_to_json(r.*) FROM (SELECT q.* %s ON false) r', nulls) INTO blank;
    SELECT array_agg(name), '(' || string_agg('c' || place, ', ') || ')', string_agg(format('pg_catalog.pg_typeof(c%s)', place), ', ')
    INTO names, aliases, typeofs FROM json_object_keys(blank) WITH ORDINALITY k (name, place);
    PERFORM pgr.require_distinct(names);
    EXECUTE format('SELECT ARRAY[%s]::pg_catalog.oid[] %s %s ON false', typeofs, nulls, aliases) INTO types;
    SELECT coalesce(jsonb_agg(pgr.describe_column(name, type)), '[]'),
           -- These types' casts give their output form, which needs no escapes.
           string_agg(format(CASE WHEN type = ANY ('{int2,int4,int8,float4,float8,numeric,uuid,date,timestamp,timestamptz,void}'::pg_catalog.regtype[])
                                  THEN $s$coalesce(c%s::pg_catalog.text, E'\\N')$s$ ELSE 'pgr.cell(c%s)' END, place), $s$ || E'\t' || $s$)
    INTO columns, cells FROM unnest(names, types) WITH ORDINALITY c (name, type, place);
    IF wants_rows THEN
        -- OFFSET 0 keeps each expression of the query from being evaluated once for each use of it.
        FOR line IN EXECUTE format(E'SELECT %s FROM (SELECT * FROM (%s\n) q OFFSET 0) q %s', coalesce(cells, $s$''$s$), query, aliases) LOOP
            size := size + octet_length(line) + 1;
            IF octet_length(line) > row_limit THEN
                PERFORM pgr.refuse('ROW_TOO_LARGE', format('a row has %s bytes, and the limit is %s; select less of it', octet_length(line), row_limit));
            ELSIF size > result_limit THEN
                PERFORM pgr.refuse('RESULT_TOO_LARGE', format('the result is over the limit of %s bytes; select fewer rows or columns', result_limit));
            END IF;
            rows := array_append(rows, line);
        END LOOP;
    END IF;
    RAISE SQLSTATE 'PGR00';
EXCEPTION
    WHEN SQLSTATE 'PGR00' THEN NULL;
    WHEN data_exception OR plpgsql_error OR read_only_sql_transaction OR cardinality_violation THEN
        PERFORM pgr.refuse('QUERY_FAILED', SQLERRM);
END $$;

-- The rows of a stored snapshot after the given deltas.
CREATE OR REPLACE FUNCTION pgr.replay(snapshot bigint, deltas text[], ordered boolean) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    rows text[] := ARRAY(SELECT substr(string_to_table(pgr.stored_part(snapshot, part), E'\n'), 3)
                         FROM (SELECT part FROM pgr.snapshots WHERE id = snapshot AND piece = 0 ORDER BY part) p);
    places integer[];
    delta text;
    step record;
BEGIN
    IF cardinality(deltas) = 0 THEN
        RETURN rows;
    ELSIF NOT ordered THEN
        -- Only the rows that the deltas mention need counting.
        RETURN ARRAY(
            WITH steps AS MATERIALIZED (
                SELECT substr(line, 3) AS row_text, CASE left(line, 1) WHEN '+' THEN 1 ELSE -1 END AS weight
                FROM unnest(deltas) body, string_to_table(body, E'\n') line),
            stored AS NOT MATERIALIZED (SELECT unnest(rows) AS row_text)
            SELECT row_text FROM stored WHERE NOT EXISTS (SELECT FROM steps WHERE steps.row_text = stored.row_text)
            UNION ALL
            SELECT row_text FROM (
                SELECT row_text, sum(weight) AS copies
                FROM (TABLE steps UNION ALL SELECT row_text, 1 FROM stored WHERE row_text IN (SELECT row_text FROM steps)) counted
                GROUP BY row_text) net, generate_series(1, copies));
    END IF;
    -- Moving integers is much cheaper than moving rows.
    places := ARRAY(SELECT generate_series(1, cardinality(rows)));
    FOREACH delta IN ARRAY deltas LOOP
        FOR step IN
            SELECT * FROM (SELECT left(line, 1) = '+' AS adds, substr(split_part(line, E'\t', 1), 2)::integer AS place,
                                  substr(line, strpos(line, E'\t') + 1) AS row_text
                           FROM string_to_table(delta, E'\n') line) steps
            ORDER BY adds, CASE WHEN adds THEN place ELSE -place END
        LOOP
            IF step.adds THEN
                rows := array_append(rows, step.row_text);
                places := places[:step.place] || cardinality(rows) || places[step.place + 1:];
            ELSE
                places := places[:step.place] || places[step.place + 2:];
            END IF;
        END LOOP;
    END LOOP;
    RETURN ARRAY(SELECT row_text FROM unnest(places) WITH ORDINALITY p (id, place)
                 JOIN unnest(rows) WITH ORDINALITY r (row_text, id) USING (id) ORDER BY place);
END $$;
