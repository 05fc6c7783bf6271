-- Raises an error of the API. The reason travels as the constraint name.
CREATE OR REPLACE FUNCTION pgr.refuse(reason text, message text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE EXCEPTION USING MESSAGE = message, SCHEMA = 'pgr', CONSTRAINT = reason, ERRCODE = CASE
        WHEN reason IN ('QUERY_ID_TOO_LONG', 'QUERY_TOO_LONG') THEN '22001'
        WHEN reason IN ('TOO_MANY_TABLES', 'TOO_MANY_COLUMNS', 'LIMIT_REACHED', 'RESULT_TOO_LARGE', 'ROW_TOO_LARGE') THEN '54000'
        ELSE '22023' END;
END $$;

-- Lets PostgreSQL resolve one statement that has no final semicolon, and enforces the limits.
-- The view is rolled back, because a lasting one would block the user's migrations.
CREATE OR REPLACE FUNCTION pgr.resolve(query text, path text, role_name text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    probe text := 'pgr.probe_' || pg_backend_pid();
    creation text := format(E'CREATE VIEW %s AS SELECT FROM (%s\n) q', probe, query);
    invoker oid := (SELECT oid FROM pg_roles WHERE rolname::text = coalesce(nullif(role_name, ''), current_user));
    description jsonb;
BEGIN
    IF invoker IS NULL THEN
        PERFORM pgr.refuse('INVALID_QUERY', format('role %I does not exist', role_name));
    ELSIF NOT pg_has_role(invoker, CASE WHEN current_setting('server_version_num')::integer < 160000 THEN 'MEMBER' ELSE 'SET' END) THEN
        PERFORM pgr.refuse('MISSING_PRIVILEGE', format('the service cannot act as this role; run GRANT %I TO %I', role_name, current_user));
    END IF;
    BEGIN
        PERFORM set_config('search_path', path, true);
        EXECUTE creation;
        SET LOCAL search_path = pg_catalog, pg_temp;
        description := pgr.describe_view(probe::regclass, invoker);
        RAISE SQLSTATE 'PGR00';
    EXCEPTION
        WHEN SQLSTATE 'PGR00' THEN NULL;
        WHEN syntax_error OR feature_not_supported THEN
            PERFORM pgr.refuse('NOT_A_SELECT', 'the query must be one plain SELECT: ' || SQLERRM);
        WHEN invalid_table_definition THEN
            PERFORM pgr.refuse('INVALID_QUERY', 'the query reads a temporary table, which the service cannot see');
    END;
    IF (description -> 'locks_rows')::boolean THEN
        PERFORM pgr.refuse('NOT_A_SELECT', 'the query must be one plain SELECT: remove FOR UPDATE or FOR SHARE');
    ELSIF (description -> 'tables')::integer > 16 THEN
        PERFORM pgr.refuse('TOO_MANY_TABLES', format(
            'the query reads %s tables, views expanded, and the limit is 16; split it into several subscriptions', description -> 'tables'));
    ELSIF (description #>> '{widest,columns}')::integer > 64 THEN
        PERFORM pgr.refuse('TOO_MANY_COLUMNS', format(
            'the query reads %s columns of %s, and the limit is 64; name only the columns that you need',
            description #>> '{widest,columns}', description #>> '{widest,table}'));
    ELSIF description -> 'missing_grants' <> '[]' THEN
        PERFORM pgr.refuse('MISSING_PRIVILEGE', 'the query lacks a privilege; run '
            || (SELECT string_agg(needed, '; ') FROM jsonb_array_elements_text(description -> 'missing_grants') needed));
    END IF;
    RETURN description;
END $$;
