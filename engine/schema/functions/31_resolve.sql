-- Lets PostgreSQL resolve one statement that has no final semicolon, and enforces the limits. It returns the number of
-- tables and, for the service, the resolved query; for pgr.subscribe, a warning about the channel, and whether its rows may be private.
-- The view is rolled back, because a lasting one would block the user's migrations.
CREATE OR REPLACE FUNCTION pgr.resolve(query text, path text, invoker oid, for_service boolean) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    name text := 'pgr.probe_' || pg_backend_pid();
    creation text := format(E'CREATE VIEW %s AS SELECT FROM (%s\n) q', name, query);
    probe oid;
    tables integer;
    description json;
BEGIN
    BEGIN
        PERFORM set_config('search_path', path, true);
        EXECUTE creation;
        SET LOCAL search_path = pg_catalog, pg_temp;
        probe := name::regclass;
        tables := pgr.enforce_limits(probe, invoker);
        IF for_service THEN
            description := json_build_object('tables', tables, 'probe', probe::bigint, 'resolved', pg_get_viewdef(probe),
                                             'tree', (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = probe));
        ELSE
            description := json_build_object('tables', tables, 'warning', pgr.channel_warning(probe, invoker),
                                             'private', pgr.may_be_private(probe, invoker));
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

-- The tree, text and calls of an SQL function's statements, as a role would resolve them under a search path; NULL if the service cannot
-- have PostgreSQL make it, as for a polymorphic function. The caller has checked that each statement is a query.
CREATE OR REPLACE FUNCTION pgr.resolve_body(original oid, statements text, path text, runner oid) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET check_function_bodies = off AS $$
DECLARE
    name text := 'pgr.probe_' || pg_backend_pid();
    schemas oid[] := pgr.usable_schemas(path, runner);
    creation text := format(E'CREATE FUNCTION %s(%s) RETURNS %s LANGUAGE sql BEGIN ATOMIC %s END',
                            name, pg_get_function_arguments(original), pg_get_function_result(original), statements);
    body json;
BEGIN
    -- PostgreSQL would pass over such a schema in silence.
    IF EXISTS (SELECT FROM unnest(schemas) id WHERE NOT has_schema_privilege(id, 'USAGE')) THEN
        RETURN NULL;
    END IF;
    BEGIN
        PERFORM set_config('search_path', pgr.path_of(schemas), true);
        EXECUTE creation;
        SET LOCAL search_path = pg_catalog, pg_temp;
        body := (SELECT json_build_object('tree', prosqlbody::text, 'text', pg_get_function_sqlbody(oid), 'name', proname,
                                          'calls', pgr.calls_in(prosqlbody::text))
                 FROM pg_proc WHERE oid = name::regproc);
        RAISE SQLSTATE 'PGR00';
    EXCEPTION
        WHEN SQLSTATE 'PGR00' OR syntax_error_or_access_rule_violation OR feature_not_supported OR data_exception OR invalid_schema_name THEN NULL;
    END;
    RETURN body;
END $$;

-- The functions, the operators and the casts through text of a stored tree, in its order.
CREATE OR REPLACE FUNCTION pgr.calls_in(tree text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT hit[1] FROM regexp_matches(
        tree, '[:{]((?:funcid|aggfnoid|winfnoid|opno|eqop|sortop) [0-9]+|opnos \(o[ 0-9]+\)|COERCEVIAIO )', 'g') hit);
END $$;

-- Whether a view, or a policy of a table for a reader, would call something else if its printed text were read under a search path.
-- PostgreSQL keeps what each name meant when it was made, and an overload or a cast may have come since.
CREATE OR REPLACE FUNCTION pgr.reads_otherwise_now(relation oid, reader oid, path text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text := 'pgr.probe_' || pg_backend_pid();
    stored record;
    creation text;
    differs boolean := false;
BEGIN
    FOR stored IN
        SELECT ev_action::text AS tree, format('FROM (%s) q', rtrim(pg_get_viewdef(relation), ';')) AS printed
        FROM pg_rewrite JOIN pg_class c ON c.oid = ev_class WHERE ev_class = relation AND ev_type = '1' AND relkind = 'v'
        UNION ALL
        SELECT polqual::text, format('FROM %s WHERE %s', relation::regclass, pg_get_expr(polqual, polrelid)) FROM pgr.policies(relation, reader)
    LOOP
        creation := format('CREATE VIEW %s AS SELECT %s', name, stored.printed);
        BEGIN
            PERFORM set_config('search_path', path, true);
            EXECUTE creation;
            SET LOCAL search_path = pg_catalog, pg_temp;
            differs := pgr.calls_in(stored.tree) <> pgr.calls_in((SELECT ev_action::text FROM pg_rewrite WHERE ev_class = name::regclass));
            RAISE SQLSTATE 'PGR00';
        EXCEPTION
            WHEN SQLSTATE 'PGR00' THEN NULL;
            -- If the service has the reader's rights, the schema is closed to the reader too, and no statement can hold this text.
            WHEN insufficient_privilege THEN differs := NOT pg_has_role(reader, 'USAGE');
            WHEN syntax_error_or_access_rule_violation OR feature_not_supported OR data_exception THEN differs := true;
        END;
        EXIT WHEN differs;
    END LOOP;
    RETURN differs;
END $$;
