-- The roles that can LISTEN without having all the service's rights. A session outlasts its role's right to connect, and even the role.
CREATE OR REPLACE FUNCTION pgr.outsiders() RETURNS SETOF oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT oid FROM (
        SELECT oid FROM pg_roles WHERE rolcanlogin AND has_database_privilege(oid, current_database(), 'CONNECT')
        UNION
        SELECT usesysid FROM pg_stat_get_activity(NULL) WHERE datid = (SELECT oid FROM pg_database WHERE datname = current_database())) listeners
    WHERE NOT pg_has_role(oid, current_user, 'USAGE');
END $$;

-- Names a role that can hear the channel, and could not run a query itself. Reads has the relation, direct and columns of
-- pgr.reach, and functions are those that the query calls. If reads is NULL, nothing is known of the query.
CREATE OR REPLACE FUNCTION pgr.unprivileged_listener(reads jsonb, functions oid[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT min(listener::regrole::text) FROM pgr.outsiders() listener
        WHERE reads IS NULL
           OR EXISTS (SELECT FROM jsonb_to_recordset(reads) r (relation oid, direct boolean, columns integer[])
                      WHERE pgr.missing_grant(relation, listener, direct, columns) IS NOT NULL)
           OR EXISTS (SELECT FROM pg_proc WHERE oid = ANY (functions)
                      AND NOT (has_function_privilege(listener, oid, 'EXECUTE') AND has_schema_privilege(listener, pronamespace, 'USAGE'))));
END $$;

-- The session's role, which a SECURITY DEFINER function does not change.
CREATE OR REPLACE FUNCTION pgr.callers_role() RETURNS text LANGUAGE sql STABLE
RETURN coalesce(nullif(current_setting('role'), 'none'), session_user);

-- Whether the session's role may call pgr.subscribe, and so read all that the service can. The caller of a wrapper may not.
-- Only an admin's session parses or runs a query. A session keeps the types, plans and constants that a function had at its first
-- call, so another role could have it return other rows, or run that role's code with the service's rights.
CREATE OR REPLACE FUNCTION pgr.caller_is_admin() RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN has_function_privilege(pgr.callers_role(), 'pgr.subscribe'::regproc::oid, 'EXECUTE');
END $$;

-- The functions that a stored tree calls.
CREATE OR REPLACE FUNCTION pgr.functions_in(tree text) RETURNS TABLE (oid oid, proname name, provolatile "char") LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT p.oid, p.proname, p.provolatile
    FROM regexp_matches(tree, ':(?:funcid|opfuncid|aggfnoid|winfnoid) ([0-9]+)', 'g') hit JOIN pg_proc p ON p.oid = hit[1]::oid;
END;

-- Whether a stored tree may read the session's role, settings or connection.
CREATE OR REPLACE FUNCTION pgr.reads_session(tree text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN tree ~ '\{SQLVALUEFUNCTION :op (9|1[0-9]) '
        OR EXISTS (SELECT FROM pgr.functions_in(tree)
                   WHERE provolatile <> 'i' AND proname ~ '^(current_|session_user|system_user|getpgusername|has_|row_security|inet_client|txid_|to_reg|pg_)');
END $$;

-- Whether a stored tree calls a function that may read tables.
CREATE OR REPLACE FUNCTION pgr.may_read_more(tree text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pgr.functions_in(tree) WHERE oid >= 16384 OR proname ~ '_to_xml|^ts_(stat|rewrite)$');
END $$;

-- Whether the rows of a view over a query may depend on the session, or come from a table with row security.
CREATE OR REPLACE FUNCTION pgr.may_be_private(probe oid, invoker oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    any_secured boolean := EXISTS (SELECT FROM pg_class WHERE relrowsecurity AND relnamespace <> 'pgr'::regnamespace);
BEGIN
    RETURN EXISTS (
        SELECT FROM pgr.reach(probe, invoker) JOIN pg_class c ON c.oid = relation
        WHERE CASE c.relkind WHEN 'v' THEN
            EXISTS (SELECT FROM pg_rewrite WHERE ev_class = relation
                    AND (pgr.reads_session(ev_action::text) OR pgr.may_read_more(ev_action::text)))
        ELSE any_secured AND (
            c.relnamespace IN ('pg_catalog'::regnamespace, 'pgr'::regnamespace)
            OR EXISTS (SELECT FROM pgr.members(relation) WHERE secured OR kind IN ('m', 'f'))
            OR EXISTS (SELECT FROM pgr.relatives(relation) id JOIN pg_class a ON a.oid = id WHERE a.relrowsecurity)) END);
END $$;

-- Why pgr.subscribe expects the rows of a view over a query to stay off the channel; NULL if it does not.
-- The leader decides, because only it can follow functions.
CREATE OR REPLACE FUNCTION pgr.channel_warning(probe oid, invoker oid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    advice constant text := '; pass p_public => true to let every listener see them';
    anyone text := pgr.unprivileged_listener(NULL, NULL);
    listener text;
BEGIN
    IF anyone IS NULL THEN
        RETURN NULL;
    END IF;
    listener := pgr.unprivileged_listener(
        (SELECT coalesce(jsonb_agg(r), '[]') FROM pgr.reach(probe, invoker) r WHERE direct), NULL);
    IF listener IS NOT NULL THEN
        RETURN format('the channel will carry overflows in place of rows, because %s can LISTEN and may not select them', listener) || advice;
    ELSIF EXISTS (
        SELECT FROM pgr.reach(probe, invoker) JOIN pg_class c ON c.oid = relation JOIN pg_rewrite w ON ev_class = relation
        WHERE pgr.is_security_invoker(reloptions) OR pgr.reads_session(ev_action::text) OR pgr.may_read_more(ev_action::text)) THEN
        RETURN format('the channel will carry overflows in place of rows if a role that can LISTEN, such as %s, could not get the same rows through the query''s functions and views',
                      anyone) || advice;
    END IF;
    RETURN NULL;
END $$;

-- Keeps our copies of rows from roles that may read every table, such as those in pg_read_all_data, while any table has row security.
-- pg_dump refuses a table whose row security applies, so it holds back while there is a role whose dump only that would break.
-- It returns such a role, if rows are thereby open to another. Before rows are stored, it fails unless their tables can be closed.
CREATE OR REPLACE FUNCTION pgr.seal(before_storing boolean) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms' SET enable_seqscan = on AS $$
DECLARE
    secured oid[] := ARRAY(SELECT oid FROM pg_class WHERE relrowsecurity AND relnamespace <> 'pgr'::regnamespace);
    dumper text;
    exposed boolean;
    wanted boolean;
    copies regclass;
    forget_samples text;
BEGIN
    SELECT min(rolname) FILTER (WHERE NOT filtered), bool_or(filtered AND rolcanlogin) INTO dumper, exposed
    FROM pg_roles r, LATERAL (SELECT EXISTS (SELECT FROM unnest(secured) t WHERE pgr.row_security_applies(t, r.oid)) AS filtered OFFSET 0) f
    WHERE secured <> '{}' AND NOT rolbypassrls AND NOT pg_has_role(r.oid, current_user, 'USAGE') AND has_table_privilege(r.oid, 'pgr.events', 'SELECT');
    wanted := secured <> '{}' AND dumper IS NULL;
    FOR copies IN SELECT oid FROM pg_class WHERE oid = ANY ('{pgr.changes,pgr.events,pgr.snapshots}'::regclass[]) AND relrowsecurity <> wanted LOOP
        BEGIN
            -- Only a change of type, which here rewrites nothing, deletes what ANALYZE took before the statistics were turned off.
            SELECT string_agg(format(', ALTER %I TYPE %s', attname, atttypid::regtype), '') INTO forget_samples
            FROM pg_attribute a WHERE attrelid = copies AND attnum > 0 AND attstattarget = 0 AND NOT attisdropped
              AND NOT EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid, refobjsubid, deptype) = ('pg_class'::regclass, copies, attnum, 'n'));
            EXECUTE format('ALTER TABLE %s %s ROW LEVEL SECURITY%s', copies, CASE WHEN wanted THEN 'ENABLE' ELSE 'DISABLE' END, forget_samples);
        EXCEPTION WHEN lock_not_available THEN
            -- The next call tries again. Writers may keep the change log busy for long, and it holds a row only until it is read.
            IF before_storing AND wanted AND copies <> 'pgr.changes'::regclass THEN
                RAISE;
            END IF;
        END;
    END LOOP;
    RETURN CASE WHEN exposed THEN dumper END;
END $$;

-- Fails if this transaction has locked a table of the user's other than the given ones. An extension's own do not count.
CREATE OR REPLACE FUNCTION pgr.forbid_other_tables(known oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgr.refuse('QUERY_FAILED', format(
        'the query read %s, which it is not known to read; a function in C that is declared IMMUTABLE must read no table', c.oid::regclass))
    FROM pg_class c
    WHERE c.oid = ANY (ARRAY(SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384))
      AND c.oid <> ALL (known) AND relkind IN ('r', 'p', 'm', 'f', 'S') AND relnamespace <> 'pgr'::regnamespace
      AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e'));
END $$;

-- Once a transaction has set a custom setting, its session reads it as empty for good, where a new session reads NULL.
CREATE OR REPLACE FUNCTION pgr.require_undefined(names text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgr.refuse('QUERY_FAILED', format(
        'the query reads the setting %s, which only other subscriptions are given; in its settings, name the claim that fills it, '
        'or give "" in place of a claim to leave it empty', name))
    FROM unnest(names) name WHERE current_setting(name, true) IS NOT NULL;
END $$;
