-- Lets PostgreSQL resolve one statement that has no final semicolon, and enforces the limits.
-- Unless it is describing, it returns only the number of tables.
-- The view is rolled back, because a lasting one would block the user's migrations.
CREATE OR REPLACE FUNCTION pgr.resolve(query text, path text, role_name text, describing boolean = true) RETURNS jsonb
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
        description := jsonb_build_object('tables', pgr.enforce_limits(probe::regclass, invoker));
        IF describing THEN
            description := description || pgr.describe_view(probe::regclass, invoker);
        END IF;
        RAISE SQLSTATE 'PGR00';
    EXCEPTION
        WHEN SQLSTATE 'PGR00' THEN NULL;
        WHEN syntax_error OR feature_not_supported THEN
            PERFORM pgr.refuse('NOT_A_SELECT', 'the query must be one plain SELECT: ' || SQLERRM);
        WHEN invalid_table_definition THEN
            PERFORM pgr.refuse('INVALID_QUERY', 'the query reads a temporary table, which the service cannot see');
    END;
    RETURN description;
END $$;
