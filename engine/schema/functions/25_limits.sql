-- Raises an error of the API. The reason travels as the constraint name.
CREATE OR REPLACE FUNCTION pgr.refuse(reason text, message text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE EXCEPTION USING MESSAGE = message, SCHEMA = 'pgr', CONSTRAINT = reason, ERRCODE = CASE
        WHEN reason IN ('QUERY_ID_TOO_LONG', 'QUERY_TOO_LONG') THEN '22001'
        WHEN reason IN ('TOO_MANY_TABLES', 'TOO_MANY_COLUMNS', 'LIMIT_REACHED', 'RESULT_TOO_LARGE', 'ROW_TOO_LARGE') THEN '54000'
        ELSE '22023' END;
END $$;

-- The GRANT that a role needs in order to read columns of a relation; NULL if it has it.
CREATE OR REPLACE FUNCTION pgr.missing_grant(relation oid, reader oid, direct boolean, columns integer[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    namespace oid := (SELECT relnamespace FROM pg_class WHERE oid = relation);
BEGIN
    IF direct AND NOT has_schema_privilege(reader, namespace, 'USAGE') THEN
        RETURN format('GRANT USAGE ON SCHEMA %s TO %s', namespace::regnamespace, reader::regrole);
    END IF;
    IF NOT has_any_column_privilege(reader, relation, 'SELECT') OR EXISTS (
        SELECT FROM pg_attribute WHERE attrelid = relation AND NOT attisdropped
          AND (attnum = ANY (columns) OR (attnum > 0 AND 0 = ANY (columns)))
          AND NOT has_column_privilege(reader, relation, attnum, 'SELECT')) THEN
        RETURN format('GRANT SELECT ON %s TO %s', relation::regclass, reader::regrole);
    END IF;
    RETURN NULL;
END $$;

-- Refuses a view over a query that is past a limit or lacks a privilege. Returns the number of tables that it reads.
CREATE OR REPLACE FUNCTION pgr.enforce_limits(probe oid, invoker oid) RETURNS integer
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables integer;
    widest regclass;
    width integer;
    grants text;
BEGIN
    IF (SELECT ev_action::text LIKE '%{ROWMARKCLAUSE %' FROM pg_rewrite WHERE ev_class = probe) THEN
        PERFORM pgr.refuse('NOT_A_SELECT', 'the query must be one plain SELECT: remove FOR UPDATE or FOR SHARE');
    END IF;
    WITH reached AS MATERIALIZED (SELECT * FROM pgr.reach(probe, invoker) WHERE relation <> probe),
    widths AS (
        SELECT relation, count(DISTINCT a.attnum) AS columns FROM reached r
        LEFT JOIN LATERAL (SELECT attnum FROM pg_attribute
                           WHERE attrelid = r.relation AND attnum > 0 AND NOT attisdropped AND r.columns && ARRAY[0, attnum] OFFSET 0) a ON true
        WHERE NOT in_policy AND (SELECT relkind <> 'v' FROM pg_class WHERE oid = relation) GROUP BY relation)
    SELECT count(*), (array_agg(relation ORDER BY columns DESC))[1], max(columns),
           (SELECT string_agg(DISTINCT pgr.missing_grant(r.relation, r.reader, r.direct, r.columns), '; ') FROM reached r)
    INTO tables, widest, width, grants FROM widths;
    IF tables > 16 THEN
        PERFORM pgr.refuse('TOO_MANY_TABLES', format(
            'the query reads %s tables, views expanded, and the limit is 16; split it into several subscriptions', tables));
    ELSIF width > 64 THEN
        PERFORM pgr.refuse('TOO_MANY_COLUMNS', format(
            'the query reads %s columns of %s, and the limit is 64; name only the columns that you need', width, widest));
    ELSIF grants IS NOT NULL THEN
        PERFORM pgr.refuse('MISSING_PRIVILEGE', 'the query lacks a privilege; run ' || grants);
    END IF;
    RETURN tables;
END $$;
