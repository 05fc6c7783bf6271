-- pgr.subscribe and pgr.fetch run a query with the service's rights, in a session that the caller of a wrapper may have prepared.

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

-- The users' objects that some words may name, and the functions other than in C that run without being named.
CREATE OR REPLACE FUNCTION pgr.named_by(words name[]) RETURNS SETOF oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schemas oid[] := ARRAY(SELECT oid FROM pg_namespace WHERE nspname = ANY (words) OR nspname = 'pg_catalog');
BEGIN
    RETURN QUERY SELECT oid FROM (
        SELECT oid FROM pg_proc WHERE pronamespace = ANY (schemas) AND proname = ANY (words)
        UNION ALL SELECT oid FROM pg_class WHERE relnamespace = ANY (schemas) AND relname = ANY (words)
        UNION ALL SELECT oid FROM pg_type WHERE typnamespace = ANY (schemas) AND typname = ANY (words)
        UNION ALL SELECT oid FROM pg_proc WHERE NOT pgr.is_compiled(prolang) AND oid = ANY (ARRAY(
            SELECT oprcode::oid FROM pg_operator WHERE oid >= 16384 AND oprnamespace = ANY (schemas)
            UNION ALL SELECT castfunc FROM pg_cast WHERE oid >= 16384
            UNION ALL SELECT amproc FROM pg_amproc WHERE oid >= 16384))) named
    WHERE oid >= 16384;
END $$;

-- Whether a language is "internal" or C.
CREATE OR REPLACE FUNCTION pgr.is_compiled(language oid) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN language IN (12, 13);

-- What some objects use, and those of their own parts that take part in planning or running a query.
CREATE OR REPLACE FUNCTION pgr.used_by(objects oid[]) RETURNS SETOF oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    catalogs constant regclass[] := '{pg_class, pg_proc, pg_type, pg_operator, pg_rewrite, pg_policy, pg_constraint, pg_attrdef, pg_statistic_ext}';
BEGIN
    RETURN QUERY
    SELECT refobjid FROM pg_depend WHERE classid = ANY (catalogs) AND objid = ANY (objects) AND refobjid >= 16384 AND refclassid = ANY (catalogs)
      AND (classid, refclassid) <> ('pg_type'::regclass, 'pg_proc'::regclass) -- a type's input and output are in C
    UNION ALL
    SELECT objid FROM pg_depend
    WHERE refclassid = ANY (catalogs) AND refobjid = ANY (objects) AND classid = ANY (catalogs) AND deptype IN ('a', 'i')
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE oid = objid AND contype = 'f')
      AND NOT EXISTS (SELECT FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE d.oid = objid AND attgenerated <> 'v')
    UNION ALL
    SELECT inhrelid FROM pg_inherits WHERE inhparent = ANY (objects);
END $$;

-- Whether this session may parse and run a query. A session keeps the types, plans and constants that a function had at its first call,
-- so the caller of a wrapper could have any function return other rows, or run their code. Nothing is parsed here, since even that can call one.
CREATE OR REPLACE FUNCTION pgr.may_run_here(query text, path text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    words name[];
    reached oid[] := '{}';
    latest oid[];
BEGIN
    IF pgr.caller_is_admin() THEN
        RETURN true;
    END IF;
    words := pgr.words_in(concat_ws(' ', query, path));
    -- A temporary view or type would stand in for one that has gone. Unlike a query of the catalog, this sees past the snapshot.
    IF pg_my_temp_schema() <> 0 AND EXISTS (SELECT FROM unnest(words) word WHERE to_regtype('pg_temp.' || quote_ident(nullif(word, ''))) IS NOT NULL) THEN
        RETURN false;
    END IF;
    latest := ARRAY(SELECT pgr.named_by(words));
    WHILE latest <> '{}' LOOP
        reached := reached || latest;
        latest := ARRAY(SELECT pgr.used_by(latest) EXCEPT SELECT unnest(reached));
    END LOOP;
    RETURN NOT EXISTS (SELECT FROM pg_proc WHERE oid = ANY (reached) AND NOT (pgr.is_compiled(prolang) AND provolatile = 'i'))
       AND NOT EXISTS (
           SELECT FROM (SELECT ev_action::text FROM pg_rewrite WHERE oid = ANY (reached)
                        UNION ALL SELECT polqual::text FROM pg_policy WHERE oid = ANY (reached)) stored (tree),
                       pgr.functions_in(tree) WHERE pgr.runs_text(proname))
       AND NOT EXISTS (SELECT FROM unnest(words) word WHERE pgr.runs_text(word));
END $$;
