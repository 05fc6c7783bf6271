-- The Relation $1, for the role $2.
SELECT json_build_object(
    'oid', c.oid::bigint, 'name', format('%I.%I', n.nspname, c.relname), 'kind', c.relkind, 'owner', c.relowner::bigint,
    'members', members.oids::bigint[], 'relatives', relatives.oids::bigint[],
    'columns', (
        SELECT json_agg(json_build_object(
            'number', attnum, 'name', attname, 'type', atttypid::bigint,
            'virtual', CASE attgenerated WHEN 'v' THEN (SELECT adbin::text FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)) END))
        FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped),
    'rule', CASE WHEN c.relhasrules THEN (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1') END,
    'security_invoker', CASE c.relkind WHEN 'v' THEN pgr.is_security_invoker(c.reloptions) END,
    'row_security', c.relrowsecurity, 'filtered', security.filtered,
    'policies', CASE WHEN security.filtered THEN ARRAY(SELECT polqual::text FROM pgr.policies(c.oid, $2) ORDER BY polname) END,
    'policy_oids', CASE WHEN security.filtered THEN ARRAY(SELECT oid::bigint FROM pgr.policies(c.oid, $2) ORDER BY polname) END,
    'only_for_others', security.filtered AND NOT EXISTS (SELECT FROM pgr.policies(c.oid, $2) WHERE polpermissive)
        AND EXISTS (SELECT FROM pg_policy WHERE polrelid = c.oid AND polpermissive AND polcmd IN ('r', '*')),
    'secured_relative', (
        SELECT min(oid::regclass::text) FROM pg_class WHERE oid = ANY (members.oids || relatives.oids) AND oid <> c.oid AND relrowsecurity),
    'holds_copies', c.relkind <> 'v' AND n.nspname IN ('pgr', 'pg_toast')
        OR c.oid = ANY ('{pg_statistic,pg_statistic_ext_data,pg_largeobject}'::regclass[]::oid[]),
    'has_foreign_rows', members.has_foreign,
    'approximate', ARRAY(
        SELECT DISTINCT amopopr::bigint FROM pg_opclass class JOIN pg_amop ON amopfamily = opcfamily AND amoppurpose = 'o'
        WHERE opcmethod >= 16384 AND class.oid = ANY (ARRAY(SELECT unnest(indclass::oid[]) FROM pg_index WHERE indrelid = ANY (members.oids)))))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
     LATERAL (SELECT array_agg(member) AS oids, bool_or(kind = 'f') AS has_foreign FROM pgr.members(c.oid)) members,
     LATERAL (SELECT ARRAY(SELECT pgr.relatives(c.oid)) AS oids OFFSET 0) relatives,
     LATERAL (SELECT c.relrowsecurity AND pgr.row_security_applies(c.oid, $2) AS filtered OFFSET 0) security
WHERE c.oid = $1
