CREATE OR REPLACE FUNCTION pgr.row_security_applies(relation oid, reader oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT c.relrowsecurity AND NOT r.rolsuper AND NOT r.rolbypassrls
                   AND (c.relforcerowsecurity OR NOT pg_has_role(reader, c.relowner, 'USAGE'))
            FROM pg_class c, pg_roles r WHERE c.oid = relation AND r.oid = reader);
END $$;

-- The policies that filter what a role selects from a table.
CREATE OR REPLACE FUNCTION pgr.policies(relation oid, reader oid) RETURNS SETOF pg_catalog.pg_policy
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pgr.row_security_applies(relation, reader) THEN
        RETURN QUERY SELECT * FROM pg_policy p
        WHERE polrelid = relation AND polcmd IN ('r', '*') AND polqual IS NOT NULL
          AND EXISTS (SELECT FROM unnest(polroles) r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(reader, r, 'USAGE') END);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION pgr.is_security_invoker(options text[]) RETURNS boolean LANGUAGE sql STABLE
RETURN (SELECT option_value::boolean FROM pg_options_to_table(options) WHERE option_name = 'security_invoker');

-- The stored expressions that reading a relation evaluates, and the role whose rights they use.
CREATE OR REPLACE FUNCTION pgr.expressions(relation oid, reader oid, invoker oid)
RETURNS TABLE (tree text, evaluator oid, policy oid)
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT w.ev_action::text,
           CASE WHEN c.relnamespace = 'pgr'::regnamespace AND c.relname LIKE 'probe%' THEN invoker
                WHEN pgr.is_security_invoker(c.reloptions) THEN invoker
                ELSE c.relowner END,
           NULL::oid
    FROM pg_class c JOIN pg_rewrite w ON w.ev_class = c.oid AND w.ev_type = '1'
    WHERE c.oid = relation AND c.relkind = 'v'
    UNION ALL
    SELECT p.polqual::text, reader, p.oid FROM pgr.policies(relation, reader) p;
END $$;

-- Every relation that a view reaches, through views and policies, with the columns read (0 is the whole row).
-- The stored trees show what pg_depend omits: catalogs and whole-row references.
CREATE OR REPLACE FUNCTION pgr.reach(probe oid, invoker oid)
RETURNS TABLE (relation oid, reader oid, in_policy boolean, direct boolean, columns integer[])
LANGUAGE plpgsql STABLE ROWS 4 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE reached (relation, reader, in_policy, direct, columns) AS (
        SELECT probe, invoker, false, false, '{}'::integer[]
        UNION
        SELECT hit[1]::oid, e.evaluator, r.in_policy OR e.policy IS NOT NULL, r.relation = probe,
               -- The bitmap is offset to make room for the system columns.
               ARRAY(SELECT member::integer - 7 FROM string_to_table(trim(hit[2]), ' ') member)
        FROM reached r, pgr.expressions(r.relation, r.reader, invoker) e,
             regexp_matches(e.tree, ':relid ([0-9]+) (?:[^{}]*:selectedCols \(b([ 0-9]*)\))?', 'g') hit
        WHERE hit[1] <> '0' AND (hit[1]::oid <> r.relation OR e.policy IS NOT NULL)
    )
    SELECT * FROM reached;
END $$;

-- A table with all its partitions and inheritance children.
CREATE OR REPLACE FUNCTION pgr.members(relation oid) RETURNS TABLE (member oid, kind "char", secured boolean)
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE tree (oid) AS (
        -- OFFSET 0 keeps this on the index, where a join would read all of pg_inherits.
        SELECT relation UNION SELECT inhrelid FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid OFFSET 0) children
    )
    SELECT c.oid, c.relkind, c.relrowsecurity FROM pg_class c
    WHERE c.oid = ANY (ARRAY(SELECT oid FROM tree)) AND c.relpersistence <> 't';
END $$;

-- The functions that expressions call, through operators and aggregates too.
CREATE OR REPLACE FUNCTION pgr.called_functions(trees text) RETURNS oid[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    called oid[] := ARRAY(
        SELECT hit[1]::oid FROM regexp_matches(trees, ':(?:funcid|opfuncid|aggfnoid|winfnoid) ([0-9]+)', 'g') hit
        UNION
        SELECT (SELECT oprcode::oid FROM pg_operator WHERE oid = number::oid)
        FROM regexp_matches(trees, ':opnos? (?:\(o )?([0-9][ 0-9]*)', 'g') hit, string_to_table(trim(hit[1]), ' ') number);
BEGIN
    RETURN called || ARRAY(
        SELECT unnest(ARRAY[aggtransfn::oid, aggfinalfn::oid]) FROM pg_aggregate
        WHERE aggfnoid::oid = ANY (called) AND aggfnoid::oid >= 16384);
END $$;

-- The source of a function in SQL or PL/pgSQL; NULL for any other.
CREATE OR REPLACE FUNCTION pgr.body(f pg_catalog.pg_proc) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT coalesce(pg_get_function_sqlbody(f.oid), f.prosrc) FROM pg_language WHERE oid = f.prolang AND lanname IN ('sql', 'plpgsql'));

-- A function of the user's and those that its source seems to call, however indirectly, with each source and its words.
CREATE OR REPLACE FUNCTION pgr.callees(caller oid) RETURNS TABLE (callee oid, source text, words name[])
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unread oid[] := ARRAY[caller];
    read oid[] := '{}';
BEGIN
    WHILE caller >= 16384 AND unread <> '{}' LOOP
        callee := unread[1];
        source := (SELECT regexp_replace(pgr.body(p), '--[^\n]*', '', 'g') FROM pg_proc p WHERE oid = callee);
        words := ARRAY(SELECT DISTINCT coalesce(word[1], lower(word[2])) FROM regexp_matches(source, '"([^"]+)"|([\w$]+)', 'g') word);
        RETURN NEXT;
        read := read || callee;
        unread := unread[2:] || ARRAY(
            SELECT oid FROM pg_proc p WHERE proname = ANY (words) AND oid >= 16384 AND oid <> ALL (read || unread)
              AND pronamespace <> 'pgr'::regnamespace
              AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e')));
    END LOOP;
END $$;

-- A function's volatility, whatever it claims: people mark table lookups IMMUTABLE to use them in an index.
-- It counts as stable if one of its callees seems to read a table, a setting or the clock.
CREATE OR REPLACE FUNCTION pgr.volatility(f pg_catalog.pg_proc) RETURNS "char"
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF f.provolatile <> 'i' OR f.oid < 16384 THEN
        RETURN f.provolatile;
    END IF;
    PERFORM FROM pgr.callees(f.oid)
    WHERE words && '{execute,current_setting,current_date,current_time,current_timestamp,localtime,localtimestamp}'
       OR source ~* '\m(now|(clock|statement|transaction)_timestamp)\s*\('
       OR words && '{from,table}' AND EXISTS (
        SELECT FROM pg_class WHERE relname = ANY (words) AND relkind IN ('r', 'p', 'v', 'm', 'f')
          AND relnamespace::regnamespace::text NOT IN ('pgr', 'information_schema'));
    RETURN CASE WHEN FOUND THEN 's' ELSE 'i' END;
END $$;

-- The types of users' own that the given types are, or are made of.
CREATE OR REPLACE FUNCTION pgr.user_types(types oid[]) RETURNS SETOF oid
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE used (oid) AS (
        SELECT t FROM unnest(types) t WHERE t >= 16384
        UNION
        SELECT part FROM used JOIN pg_type t USING (oid),
             unnest(ARRAY[t.typelem, t.typbasetype]
                    || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid)
                    || ARRAY(SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))) part
        WHERE part >= 16384
    )
    SELECT oid FROM used;
END $$;
