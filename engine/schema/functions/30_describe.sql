-- What the planner knows of a relation: a plan.Relation, less how the query reaches it.
CREATE OR REPLACE FUNCTION pgr.describe_relation(relation oid, invoker oid, read integer[]) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
    SELECT jsonb_build_object(
        'oid', c.oid::bigint, 'schema', n.nspname, 'name', c.relname, 'kind', c.relkind,
        'columns', (
            SELECT jsonb_agg(jsonb_build_object(
                'name', attname, 'type', pgr.describe_type(atttypid, attcollation),
                -- From PostgreSQL 18, old rows may break a NOT NULL that is NOT VALID.
                'not_null', attnotnull AND NOT EXISTS (
                    SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND conkey = ARRAY[attnum] AND NOT convalidated),
                'read', read && ARRAY[0, attnum]) ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
        'unwatchable', CASE
            WHEN c.relkind = 'v' THEN NULL
            WHEN c.relkind = 'm' THEN 'a materialized view cannot have triggers'
            WHEN c.relkind = 'f' THEN 'no trigger sees writes on a foreign server'
            WHEN c.relkind = 'S' THEN 'a sequence cannot have triggers'
            WHEN c.oid < 16384 OR n.nspname = 'pgr' THEN 'a catalog cannot have triggers'
            WHEN read && '{-1,-2,-3,-4,-5}' THEN 'the query reads a system column, which can change without a write'
            WHEN m.has_foreign THEN 'it has a foreign partition or child, and no trigger sees writes on a foreign server' END,
        'inherited', c.relkind = 'r' AND m.count > 1,
        'members', m.tables,
        'partition_key', CASE c.relkind WHEN 'p' THEN ARRAY(
            SELECT DISTINCT coalesce(attname, '') FROM pgr.members(c.oid) JOIN pg_partitioned_table ON partrelid = member
            CROSS JOIN unnest(partattrs::int2[]) part LEFT JOIN pg_attribute ON attrelid = member AND attnum = part) END,
        'selectable', has_schema_privilege(invoker, n.oid, 'USAGE') AND has_table_privilege(invoker, c.oid, 'SELECT')
                      AND has_schema_privilege(n.oid, 'USAGE'),
        'indexes', (
            SELECT jsonb_agg(jsonb_build_object(
                'columns', (SELECT jsonb_agg(coalesce(a.attname, '') ORDER BY k.place)
                            FROM unnest(i.indkey::int2[]) WITH ORDINALITY k (attnum, place)
                            LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.attnum
                            WHERE k.place <= i.indnkeyatts),
                'primary', i.indisprimary, 'unique', i.indisunique,
                'predicate', pg_get_expr(i.indpred, i.indrelid)) ORDER BY i.indexrelid)
            FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am m ON m.oid = x.relam
            WHERE i.indrelid = c.oid AND i.indisvalid AND m.amname IN ('btree', 'hash')),
        'definition', CASE c.relkind WHEN 'v' THEN pg_get_viewdef(c.oid) END,
        'security_invoker', pgr.is_security_invoker(c.reloptions),
        'row_security', c.relrowsecurity)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
         LATERAL (SELECT count(*), bool_or(kind = 'f') AS has_foreign,
                         array_agg(member::bigint ORDER BY member) FILTER (WHERE kind = 'r') AS tables
                  FROM pgr.members(c.oid)) m
    WHERE c.oid = relation);
END $$;

-- All that a view over a query depends on: a plan.Input, and what the engine needs beside it.
CREATE OR REPLACE FUNCTION pgr.describe_view(probe oid, invoker oid) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
    WITH reached AS MATERIALIZED (SELECT * FROM pgr.reach(probe, invoker)),
    evaluated AS MATERIALIZED (
        SELECT r.relation, e.* FROM (SELECT DISTINCT relation, reader FROM reached) r, pgr.expressions(r.relation, r.reader, invoker) e),
    code AS MATERIALIZED (SELECT string_agg(tree, ' ') AS trees FROM evaluated),
    -- A policy reads columns of its own table without naming the table.
    policy_columns AS (
        SELECT e.relation, d.refobjsubid AS attnum FROM evaluated e
        JOIN pg_depend d ON d.classid = 'pg_policy'::regclass AND d.objid = e.policy
         AND d.refclassid = 'pg_class'::regclass AND d.refobjid = e.relation AND d.refobjsubid <> 0
        UNION ALL
        SELECT relation, 0 FROM evaluated WHERE policy IS NOT NULL AND tree LIKE '%:varattno 0 %'),
    relations AS MATERIALIZED (
        SELECT r.relation, (SELECT c FROM pg_class c WHERE c.oid = r.relation) AS class,
               bool_or(r.in_policy) AS in_policy, bool_or(r.direct) AS direct,
               bool_or(r.reader = invoker) AS as_invoker,
               array_remove(array_agg(attnum), NULL) || ARRAY(SELECT p.attnum FROM policy_columns p WHERE p.relation = r.relation) AS read
        FROM reached r LEFT JOIN unnest(r.columns) attnum ON true
        WHERE r.relation <> probe GROUP BY r.relation),
    functions AS MATERIALIZED (
        SELECT p.*, p.oid < 16384 AS built_in, pgr.volatility(p) AS volatility, CASE WHEN p.oid >= 16384 THEN pgr.body(p) END AS body
        FROM pg_proc p
        WHERE p.oid = ANY ((SELECT pgr.called_functions(trees) FROM code)::oid[]) AND p.oid <> 'pgr.param'::regproc
          AND (p.oid >= 16384 OR p.provolatile <> 'i' OR p.prokind <> 'f' OR p.proretset)),
    -- A policy's own functions are meant to see more than its users do.
    readers AS MATERIALIZED (
        SELECT oid, prosecdef, proowner FROM functions
        WHERE CASE WHEN built_in THEN proname LIKE '%\_to\_xml%' OR proname = 'ts_stat' ELSE volatility <> 'i' END
          AND oid = ANY ((SELECT pgr.called_functions(string_agg(tree, ' ')) FROM evaluated WHERE policy IS NULL)::oid[])),
    callees AS MATERIALIZED (SELECT c.* FROM readers, pgr.callees(oid) c),
    hidden_readers AS MATERIALIZED (
        SELECT CASE WHEN prosecdef THEN proowner ELSE invoker END AS reader FROM readers
        UNION
        SELECT proowner FROM callees JOIN pg_proc p ON p.oid = callee WHERE prosecdef AND pgr.volatility(p) <> 'i'),
    -- A view that a function seems to name reads with its owner's rights.
    hidden_reach AS MATERIALIZED (
        SELECT r.*, has_any_column_privilege(h.reader, v.oid, 'SELECT') AS allowed
        FROM hidden_readers h, pg_class v, pgr.reach(v.oid, h.reader) r
        WHERE v.oid = ANY (ARRAY(SELECT c.oid FROM callees JOIN pg_class c ON relname = ANY (words)
                                 WHERE relkind = 'v' AND relnamespace <> 'pgr'::regnamespace AND c.oid >= 16384)))
    SELECT jsonb_build_object(
        'resolved', pg_get_viewdef(probe),
        'relations', (
            SELECT jsonb_agg(pgr.describe_relation(r.relation, invoker, r.read) || jsonb_build_object(
                'read_by_policy', r.in_policy,
                'policies', (SELECT jsonb_agg(jsonb_build_object('permissive', polpermissive, 'using', pg_get_expr(polqual, polrelid)))
                             FROM pgr.policies(r.relation, invoker) WHERE r.as_invoker)) ORDER BY r.relation)
            FROM relations r),
        'functions', (
            SELECT jsonb_agg(jsonb_build_object(
                'schema', (SELECT nspname FROM pg_namespace WHERE oid = f.pronamespace), 'name', f.proname, 'arity', f.pronargs,
                'built_in', f.built_in, 'kind', f.prokind, 'volatility', f.volatility, 'returns_set', f.proretset,
                'body', CASE WHEN f.provolatile <> 'i' OR f.body !~* 'current_setting' THEN f.body END,
                'defaults', CASE WHEN NOT f.built_in THEN pg_get_expr(f.proargdefaults, 0) END))
            FROM functions f),
        'reads_clock', trees ~ '\{SQLVALUEFUNCTION :op [0-8] ',
        'samples', trees LIKE '%{TABLESAMPLECLAUSE %',
        'bypassed_tables', ARRAY(
            SELECT DISTINCT relation::regclass::text FROM reached JOIN relations r USING (relation)
            WHERE (r.class).relrowsecurity AND NOT reached.in_policy AND NOT pgr.row_security_applies(relation, reader)),
        'secured', EXISTS (SELECT FROM relations r, pgr.members(r.relation) m WHERE m.secured)
            OR EXISTS (SELECT FROM relations r, pg_partition_ancestors(r.relation) a JOIN pg_class c ON c.oid = a.relid
                       WHERE (r.class).relispartition AND c.relrowsecurity),
        -- Any table may hide behind a function or a materialized view. This counts only if the planner cannot rule that out.
        'hidden', CASE WHEN EXISTS (TABLE hidden_readers) OR EXISTS (SELECT FROM relations WHERE (class).relkind = 'm') THEN jsonb_build_object(
            'object', pgr.object('security', 0),
            'objects', ARRAY(
                SELECT pgr.object('function', callee) FROM callees
                UNION
                SELECT pgr.object('relation', relation) FROM hidden_reach JOIN pg_class c ON c.oid = relation WHERE relkind = 'v'
                UNION
                SELECT pgr.object('role', reader) FROM (TABLE hidden_readers UNION SELECT reader FROM hidden_reach) h),
            'secured', EXISTS (SELECT FROM pg_class WHERE relrowsecurity),
            'bypassed_tables', ARRAY(
                SELECT c.oid::regclass::text FROM hidden_readers, pg_class c
                WHERE CASE WHEN c.relrowsecurity
                      THEN has_any_column_privilege(reader, c.oid, 'SELECT') AND NOT pgr.row_security_applies(c.oid, reader) END
                UNION
                SELECT relation::regclass::text FROM hidden_reach JOIN pg_class c ON c.oid = relation
                WHERE allowed AND relrowsecurity AND NOT in_policy AND NOT pgr.row_security_applies(relation, reader))) END,
        'named', ARRAY(SELECT relation::regclass::text FROM relations WHERE direct AND (class).relkind <> 'S'),
        'objects', jsonb_build_object(
            'relations', ARRAY(SELECT DISTINCT pgr.object('relation', m.member) FROM relations r, pgr.members(r.relation) m),
            'names', ARRAY(SELECT pgr.object('name', relation) FROM relations),
            'others', ARRAY(
                SELECT pgr.object('function', oid) FROM functions WHERE NOT built_in
                UNION
                SELECT pgr.object('function', callee) FROM functions, pgr.callees(oid) WHERE NOT built_in AND volatility = 'i'
                UNION
                SELECT pgr.object('role', reader) FROM reached
                WHERE pg_get_userbyid(invoker) <> current_user OR EXISTS (SELECT FROM relations WHERE (class).relrowsecurity)
                UNION
                SELECT pgr.object('type', type) FROM pgr.user_types(
                    ARRAY(SELECT hit[1]::oid FROM regexp_matches(trees, ':(?:var|const|result|funcresult)type ([0-9]{5,})', 'g') hit)) type)))
    FROM code);
END $$;
