-- Names a catalog object by one number: its class, then its OID.
CREATE OR REPLACE FUNCTION pgr.object(class text, id oid) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN (array_position('{relation,name,function,type,role,security}'::text[], class)::bigint << 32) | id::bigint;

CREATE OR REPLACE FUNCTION pgr.secured_tables() RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = on AS $$
BEGIN
    RETURN ARRAY(SELECT ROW(oid, relowner, relforcerowsecurity, relacl) FROM pg_class WHERE relrowsecurity ORDER BY oid);
END $$;

-- A hash that changes whenever DDL touches the object. DDL fires no trigger, so this is how it is noticed.
CREATE OR REPLACE FUNCTION pgr.object_fingerprint(object bigint) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    id oid := object & 4294967295;
    state text;
BEGIN
    CASE object
    WHEN pgr.object('relation', id) THEN
        SELECT ROW(xmin, relfilenode,
            ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = id AND attnum > 0 ORDER BY attnum),
            ARRAY(SELECT xmin FROM pg_trigger WHERE tgrelid = id AND tgname >= 'pgr_' AND tgname < 'pgr`' ORDER BY tgname),
            ARRAY(SELECT xmin FROM pg_rewrite WHERE ev_class = id ORDER BY rulename),
            ARRAY(SELECT xmin FROM pg_policy WHERE polrelid = id ORDER BY polname),
            ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = id AND indisvalid ORDER BY 1),
            ARRAY(SELECT ROW(inhrelid, inhdetachpending) FROM pg_inherits WHERE inhparent = id ORDER BY inhrelid),
            ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = id ORDER BY 1),
            EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = id))
        INTO state FROM pg_class WHERE oid = id;
    WHEN pgr.object('name', id) THEN
        -- A namesake in another schema may now come first in the search path.
        SELECT ARRAY(SELECT ROW(o.oid, (SELECT n.xmin FROM pg_namespace n WHERE n.oid = o.relnamespace))
                     FROM pg_class o WHERE o.relname = c.relname AND o.relpersistence <> 't' ORDER BY o.oid)
        INTO state FROM pg_class c WHERE c.oid = id;
    WHEN pgr.object('function', id) THEN
        SELECT ARRAY(SELECT ROW(o.oid, o.xmin) FROM pg_proc o WHERE o.proname = p.proname ORDER BY o.oid)
        INTO state FROM pg_proc p WHERE p.oid = id;
    WHEN pgr.object('type', id) THEN
        SELECT ROW(xmin,
            ARRAY(SELECT xmin FROM pg_enum WHERE enumtypid = id ORDER BY enumsortorder),
            ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 ORDER BY attnum))
        INTO state FROM pg_type WHERE oid = id;
    WHEN pgr.object('security', id) THEN
        state := pgr.secured_tables();
    ELSE
        SELECT ROW(rolname, rolsuper, rolbypassrls,
            ARRAY(SELECT DISTINCT roleid FROM pg_auth_members WHERE NOT r.rolsuper AND pg_has_role(id, roleid, 'USAGE') ORDER BY 1))
        INTO state FROM pg_roles r WHERE oid = id;
    END CASE;
    RETURN hashtextextended(coalesce(state, ''), object);
END $$;

-- Volatile, so that under READ COMMITTED it sees the catalogs as they are now, whoever calls it.
CREATE OR REPLACE FUNCTION pgr.fingerprint(objects bigint[]) RETURNS bigint
LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    RETURN (SELECT coalesce(pg_catalog.bit_xor(pgr.object_fingerprint(object)), 0) FROM pg_catalog.unnest(objects) object);
END $$;

-- Declared immutable so that it runs when a statement is planned. PostgreSQL plans a prepared
-- statement again after DDL on any relation that it mentions, so between migrations this costs nothing.
CREATE OR REPLACE FUNCTION pgr.fingerprint_when_planned(objects bigint[]) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN pgr.fingerprint(objects);
END $$;
