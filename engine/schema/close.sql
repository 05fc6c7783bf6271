-- A new function is open to PUBLIC, and default privileges may open any new object to others.
DO $$
DECLARE
    revocation text;
BEGIN
    FOR revocation IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', object, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM (SELECT 'FUNCTION ' || oid::regprocedure, coalesce(proacl, acldefault('f', proowner)), proowner
              FROM pg_proc WHERE pronamespace = 'pgr'::regnamespace
              UNION ALL
              SELECT 'TABLE ' || oid::regclass, relacl, relowner FROM pg_class WHERE relnamespace = 'pgr'::regnamespace) o (object, acl, owner),
             aclexplode(acl)
        WHERE grantee <> owner AND (grantee = 0 OR (SELECT version = 0 FROM pgr.installation))
    LOOP
        EXECUTE revocation;
    END LOOP;
END $$;
