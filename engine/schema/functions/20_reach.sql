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
-- It serves the limits, which pgr.subscribe must enforce with no service running. The stored trees show what pg_depend omits: catalogs and whole-row references.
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

-- The other tables through which a table's rows can be read: those that it, or one of its children, descends from.
CREATE OR REPLACE FUNCTION pgr.relatives(relation oid) RETURNS SETOF oid
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A partition has only one parent.
    family oid[] := CASE WHEN (SELECT relkind = 'r' AND relhassubclass FROM pg_class WHERE oid = relation)
                    THEN ARRAY(SELECT member FROM pgr.members(relation)) ELSE ARRAY[relation] END;
BEGIN
    RETURN QUERY
    WITH RECURSIVE tree (oid) AS (
        SELECT unnest(family) UNION SELECT inhparent FROM tree, LATERAL (SELECT inhparent FROM pg_inherits WHERE inhrelid = tree.oid OFFSET 0) parents
    )
    SELECT oid FROM tree EXCEPT SELECT unnest(family);
END $$;
