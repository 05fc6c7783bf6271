-- Selects statements that close the objects whose OIDs are not in $1. A new function is open to PUBLIC,
-- and default privileges may open any new object to others. What users granted on older ones stays.
SELECT coalesce(string_agg(DISTINCT format(
    'REVOKE ALL ON %s FROM %s;', object, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END), ' '), '')
FROM (SELECT oid, 'FUNCTION ' || oid::regprocedure, coalesce(proacl, acldefault('f', proowner)), proowner
      FROM pg_proc WHERE pronamespace = 'pgr'::regnamespace
      UNION ALL
      SELECT oid, 'TABLE ' || oid::regclass, relacl, relowner FROM pg_class WHERE relnamespace = 'pgr'::regnamespace) o (oid, object, acl, owner),
     aclexplode(acl)
WHERE grantee <> owner AND oid <> ALL ($1::oid[])
