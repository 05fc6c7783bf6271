-- pgr.subscribe and pgr.fetch run a query with the service's rights, in a session that the caller of a wrapper has prepared.

-- This session's settings that decide how a query is read, and what its built-in functions return.
CREATE OR REPLACE FUNCTION pgr.reading_settings() RETURNS jsonb LANGUAGE sql STABLE
RETURN (SELECT jsonb_object_agg(name, current_setting(name)) FROM unnest(
    '{DateStyle, timezone_abbreviations, backslash_quote, array_nulls, transform_null_equals, quote_all_identifiers,
      default_text_search_config, lc_monetary, lc_numeric, lc_time, xmlbinary, xmloption, gin_fuzzy_search_limit}'::text[]) name);

-- Has the rest of a subtransaction, which is to be rolled back, read a query as the service does.
-- Unless a path names them, the caller's temporary tables, views and types come first.
CREATE OR REPLACE FUNCTION pgr.read_as_service(path text) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT set_config('TimeZone', settings ->> 'time_zone', true) FROM pgr.installation WHERE settings ? 'time_zone';
    SELECT set_config(key, value, true) FROM pgr.installation, jsonb_each_text(settings -> 'reading')
    WHERE value <> current_setting(key) AND NOT pgr.caller_is_admin();
    SELECT set_config('search_path', concat_ws(', ', nullif(trim(path), ''), 'pg_temp'), true);
END;

-- An extension's setting shows only once its library is loaded, so call this after the query has run.
CREATE OR REPLACE FUNCTION pgr.forbid_callers_settings() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgr.refuse('QUERY_FAILED', format('this session or its role has set %s, which could change the query''s result; reset it', name))
    FROM pg_settings
    WHERE NOT pgr.caller_is_admin() AND strpos(name, '.') > 0 AND context = 'user' AND source IN ('session', 'client', 'user', 'database user');
END $$;

-- The users' objects that some words may name, and those that run without being named. A word that runs text may name any.
CREATE OR REPLACE FUNCTION pgr.named_by(words name[]) RETURNS SETOF oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schemas oid[] := ARRAY(SELECT oid FROM pg_namespace WHERE (nspname = ANY (words) AND nspname <> 'pgr') OR nspname = 'pg_catalog');
    runs_text boolean := EXISTS (SELECT FROM unnest(words) word WHERE word ~ '^execute$|_to_xml|^ts_(stat|rewrite)$');
BEGIN
    RETURN QUERY SELECT oid FROM (
        SELECT oid FROM pg_proc WHERE pronamespace = ANY (schemas) AND proname = ANY (words)
        UNION ALL SELECT oid FROM pg_class WHERE relnamespace = ANY (schemas) AND relname = ANY (words)
        UNION ALL SELECT oid FROM pg_type WHERE typnamespace = ANY (schemas) AND typname = ANY (words)
        UNION ALL SELECT objid FROM pg_depend WHERE runs_text AND refclassid = 'pg_namespace'::regclass AND refobjid = ANY (schemas)
        UNION ALL SELECT oprcode FROM pg_operator WHERE oid >= 16384 AND oprnamespace = ANY (schemas)
        UNION ALL SELECT castfunc FROM pg_cast WHERE oid >= 16384
        UNION ALL SELECT amproc FROM pg_amproc WHERE oid >= 16384) named
    WHERE oid >= 16384;
END $$;

-- What some objects use, and those of their own parts that take part in planning or running a query.
CREATE OR REPLACE FUNCTION pgr.used_by(objects oid[]) RETURNS SETOF oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    catalogs constant regclass[] := '{pg_class, pg_proc, pg_type, pg_operator, pg_rewrite, pg_policy, pg_constraint, pg_attrdef, pg_statistic_ext}';
BEGIN
    RETURN QUERY
    SELECT refobjid FROM pg_depend WHERE classid = ANY (catalogs) AND objid = ANY (objects) AND refobjid >= 16384 AND refclassid = ANY (catalogs)
    UNION ALL
    SELECT objid FROM pg_depend
    WHERE refclassid = ANY (catalogs) AND refobjid = ANY (objects) AND classid = ANY (catalogs) AND deptype IN ('a', 'i')
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE oid = objid AND contype = 'f')
      AND NOT EXISTS (SELECT FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE d.oid = objid AND attgenerated <> 'v')
    UNION ALL
    SELECT inhrelid FROM pg_inherits WHERE inhparent = ANY (objects);
END $$;

-- All the objects that a query could reach, and perhaps more. Nothing is parsed, since even that can call a domain's constraint.
CREATE OR REPLACE FUNCTION pgr.reachable(query text, path text) RETURNS oid[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    words name[] := pgr.words_in(concat_ws(' ', query, path));
    reached oid[] := '{}';
    latest oid[] := '{}';
BEGIN
    LOOP
        latest := ARRAY(SELECT pgr.named_by(words) UNION SELECT pgr.used_by(latest) EXCEPT SELECT unnest(reached));
        EXIT WHEN latest = '{}';
        reached := reached || latest;
        words := ARRAY(SELECT unnest(words) UNION SELECT unnest(pgr.words_in(concat_ws(' ', prosrc, array_to_string(proconfig, ' '))))
                       FROM pg_proc WHERE oid = ANY (latest));
    END LOOP;
    RETURN reached;
END $$;

-- Fails if the caller of a wrapper could have a function of the query use a type or a table of their own, and so run their code.
-- A function in a procedural language keeps the types that it found at its first call in the session, under whatever path that had.
CREATE OR REPLACE FUNCTION pgr.forbid_callers_code(query text, path text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reached oid[] := CASE WHEN NOT pgr.caller_is_admin() THEN pgr.reachable(query, path) END;
BEGIN
    PERFORM pgr.refuse('INVALID_QUERY', format(
        'the query may call %s, which a wrapper''s caller could lead to run code with the service''s rights; '
        'have an admin run ALTER FUNCTION %1$s SET search_path = %I, pg_temp', p.oid::regprocedure, nspname))
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang JOIN pg_namespace n ON n.oid = pronamespace
         LEFT JOIN pg_options_to_table(proconfig) ON option_name = 'search_path'
    WHERE p.oid = ANY (reached) AND lanname NOT IN ('c', 'internal') AND prorettype <> 'trigger'::regtype
      AND ((lanname <> 'sql' AND (option_value IS NULL OR strpos(option_value, '$user') > 0))
           OR (pg_my_temp_schema() <> 0 AND option_value !~ '(^|, )pg_temp$'))
    ORDER BY p.oid;
END $$;
