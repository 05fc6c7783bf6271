-- Names a catalog object by one number: its class, then its OID. The classes are those of effects.Class.
CREATE OR REPLACE FUNCTION pgr.object(class text, id oid) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN (array_position('{relation,name,function,type,role,security,operator,collation,casts,search,settings,vocabulary,listeners,memberships,variables}'::text[],
                       class)::bigint << 32) | id::bigint;

-- The functions below, up to pgr.fingerprints, rely on their caller to pin the search path.

-- What decides whether a name in a schema can be found.
CREATE OR REPLACE FUNCTION pgr.schema_state(id oid) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT ROW(nspname, nspowner, nspacl) FROM pg_namespace WHERE oid = id);
END $$;

-- All of a relation's definition that can change what a query of it returns. An index or a repeated GRANT cannot.
-- Given the columns that a query reads and the roles that read them, it leaves out the other columns and the other roles' rights.
CREATE OR REPLACE FUNCTION pgr.relation_state(id oid, columns name[], readers oid[]) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
    SELECT ROW(relname, relnamespace, relkind, relfilenode, relowner, relrowsecurity, relforcerowsecurity, relispopulated,
        CASE WHEN readers IS NULL THEN relacl::text ELSE ARRAY(
            SELECT ROW(has_table_privilege(reader, id, 'SELECT'), has_any_column_privilege(reader, id, 'SELECT')) FROM unnest(readers) reader)::text END,
        CASE relkind WHEN 'v' THEN reloptions END,
        ARRAY(SELECT ROW(attnum, xmin, CASE attgenerated WHEN 'v' THEN (SELECT d.xmin FROM pg_attrdef d WHERE (adrelid, adnum) = (id, attnum)) END)
              FROM pg_attribute WHERE attrelid = id AND attnum > 0 AND (columns IS NULL OR attname = ANY (columns)) ORDER BY attnum),
        ARRAY(SELECT xmin FROM pg_trigger WHERE tgrelid = id AND tgname >= 'pgr_' AND tgname < 'pgr`' ORDER BY tgname),
        ARRAY(SELECT xmin FROM pg_rewrite WHERE ev_class = id ORDER BY rulename),
        ARRAY(SELECT xmin FROM pg_policy WHERE polrelid = id ORDER BY polname),
        ARRAY(SELECT ROW(inhrelid, inhdetachpending) FROM pg_inherits WHERE inhparent = id ORDER BY inhrelid),
        ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = id ORDER BY 1),
        EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = id))
    FROM pg_class WHERE oid = id);
END $$;

-- The users' objects that have one of the given names. Any of them may come to hide another on a search path.
CREATE OR REPLACE FUNCTION pgr.namesakes(catalog text, names name[]) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    CASE catalog
    WHEN 'relation' THEN
        RETURN ARRAY(SELECT ROW(oid, relname, pgr.schema_state(relnamespace)) FROM pg_class
                     WHERE relname = ANY (names) AND relpersistence <> 't' ORDER BY oid::bigint);
    WHEN 'function' THEN
        RETURN ARRAY(SELECT ROW(oid, xmin, pgr.schema_state(pronamespace)) FROM pg_proc
                     WHERE proname = ANY (names) AND oid::bigint >= 16384 ORDER BY oid::bigint);
    WHEN 'operator' THEN
        RETURN ARRAY(SELECT ROW(oid, xmin, pgr.schema_state(oprnamespace)) FROM pg_operator
                     WHERE oprname = ANY (names) AND oid::bigint >= 16384 ORDER BY oid::bigint);
    WHEN 'type' THEN
        RETURN ARRAY(SELECT ROW(oid, typname, pgr.schema_state(typnamespace)) FROM pg_type
                     WHERE typname = ANY (names) AND oid::bigint >= 16384 AND NOT pg_is_other_temp_schema(typnamespace) ORDER BY oid::bigint);
    WHEN 'collation' THEN
        RETURN ARRAY(SELECT ROW(oid, xmin, pgr.schema_state(collnamespace)) FROM pg_collation
                     WHERE collname = ANY (names) AND oid::bigint >= 16384 ORDER BY oid::bigint);
    END CASE;
END $$;

-- The pieces of a function's source. They need only include all its real names.
CREATE OR REPLACE FUNCTION pgr.words_of(id oid) RETURNS name[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    source text COLLATE "C" := (SELECT prosrc FROM pg_proc WHERE oid = id);
BEGIN
    RETURN ARRAY(
        SELECT regexp_split_to_table(lower(source), '[\x01-\x23\x25-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f]+')
        UNION SELECT string_to_table(source, '"')
        UNION SELECT translate(string_to_table(replace(source, '""', chr(1)), '"'), chr(1), '"') WHERE strpos(source, '""') > 0);
END $$;

-- Everything that a function's source could name, now or after DDL.
CREATE OR REPLACE FUNCTION pgr.vocabulary_state(id oid) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    names name[] := pgr.words_of(id);
BEGIN
    RETURN concat(pgr.namesakes('relation', names), pgr.namesakes('function', names), pgr.namesakes('type', names), pgr.namesakes('collation', names),
                  ARRAY(SELECT ROW(oid, xmin) FROM pg_operator WHERE oid >= 16384 ORDER BY oid));
END $$;

-- Those of some names that stand for types or tables of different forms in different schemas.
CREATE OR REPLACE FUNCTION pgr.ambiguous_types(names name[]) RETURNS name[] LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT typname FROM pg_type t
        WHERE typname = ANY (names) AND oid::bigint >= 16384 AND NOT pg_is_other_temp_schema(typnamespace)
        GROUP BY typname
        HAVING count(DISTINCT CASE typrelid WHEN 0 THEN t.oid::text ELSE ARRAY(
            SELECT ROW(attname, atttypid, atttypmod, attcollation) FROM pg_attribute
            WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)::text END) > 1
        ORDER BY typname);
END $$;

-- The types that a function's variables could have: those that it could name, and those that %TYPE could copy.
CREATE OR REPLACE FUNCTION pgr.variables_state(id oid) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    names name[] := pgr.words_of(id);
BEGIN
    RETURN pgr.ambiguous_types(names)::text || ARRAY(
        SELECT ROW(oid, typname, typnamespace, ARRAY(
            SELECT ROW(attname, atttypid, atttypmod, attcollation) FROM pg_attribute
            WHERE attrelid = typrelid AND attname = ANY (names) AND 'type' = ANY (names) ORDER BY attnum))
        FROM pg_type WHERE typname = ANY (names) AND oid::bigint >= 16384 AND NOT pg_is_other_temp_schema(typnamespace) ORDER BY oid::bigint)::text;
END $$;

-- The types that any function's variables could have. It leaves out partitions and temporary tables, which come and go without a migration.
CREATE OR REPLACE FUNCTION pgr.all_variables_state() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT sum(hashtextextended(ROW(t.oid, typname, typnamespace)::text, (
            SELECT coalesce(bit_xor(hashnameextended(attname, hashint8extended(atttypid::bigint << 32 # atttypmod, attcollation::bigint))), 0)
            FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0)))
        FROM pg_type t
        WHERE t.oid >= 16384 AND typarray <> 0 AND NOT pg_is_other_temp_schema(typnamespace)
          AND (typrelid = 0 OR (SELECT NOT relispartition FROM pg_class WHERE oid = typrelid)));
END $$;

-- The state of a whole catalog.
CREATE OR REPLACE FUNCTION pgr.catalog_state(object bigint) RETURNS text LANGUAGE plpgsql STABLE SET enable_seqscan = on AS $$
BEGIN
    CASE object
    WHEN pgr.object('security', 0) THEN
        RETURN EXISTS (SELECT FROM pg_class WHERE relrowsecurity AND relnamespace <> 'pgr'::regnamespace);
    WHEN pgr.object('casts', 0) THEN
        RETURN ARRAY(SELECT ROW(oid, xmin) FROM pg_cast WHERE oid >= 16384 ORDER BY oid);
    WHEN pgr.object('search', 0) THEN
        RETURN ROW(ARRAY(SELECT ROW(xmin, CASE WHEN oid >= 16384 THEN pgr.schema_state(cfgnamespace) END) FROM pg_ts_config ORDER BY oid),
                   ARRAY(SELECT ROW(xmin, CASE WHEN oid >= 16384 THEN pgr.schema_state(dictnamespace) END) FROM pg_ts_dict ORDER BY oid),
                   (SELECT sum(hashint8(((mapcfg::bigint << 32 | mapdict::bigint) # (maptokentype * 1024 + mapseqno)::bigint << 16))) FROM pg_ts_config_map));
    WHEN pgr.object('settings', 0) THEN
        RETURN ARRAY(SELECT ROW(setdatabase, setrole, setconfig) FROM pg_db_role_setting
                     WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())) ORDER BY setdatabase, setrole);
    WHEN pgr.object('listeners', 0) THEN
        RETURN ARRAY(SELECT ROW(listener, pgr.role_state(listener)) FROM pgr.outsiders() listener ORDER BY listener);
    WHEN pgr.object('memberships', 0) THEN
        RETURN ARRAY(SELECT DISTINCT ROW(roleid, pg_has_role(session_user, roleid, 'USAGE'), pgr.may_become(roleid)) FROM pg_auth_members
                     WHERE NOT (SELECT rolsuper FROM pg_roles WHERE rolname = session_user) AND pg_has_role(session_user, roleid, 'MEMBER') ORDER BY 1);
    END CASE;
END $$;

-- Whether the service may SET ROLE to a role.
CREATE OR REPLACE FUNCTION pgr.may_become(id oid) RETURNS boolean LANGUAGE sql STABLE
RETURN pg_has_role(session_user, id, CASE WHEN current_setting('server_version_num')::integer < 160000 THEN 'MEMBER' ELSE 'SET' END);

CREATE OR REPLACE FUNCTION pgr.role_state(id oid) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT ROW(rolname, rolsuper, rolbypassrls,
                ARRAY(SELECT DISTINCT roleid FROM pg_auth_members WHERE NOT r.rolsuper AND pg_has_role(id, roleid, 'USAGE') ORDER BY 1),
                NOT rolsuper AND pg_has_role(id, 'pg_database_owner', 'USAGE'))
            FROM pg_roles r WHERE oid = id);
END $$;

-- For each object, a hash that changes whenever DDL touches it. DDL fires no trigger, so this is how it is noticed.
CREATE OR REPLACE FUNCTION pgr.fingerprints(objects bigint[]) RETURNS TABLE (object bigint, fingerprint bigint)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    id oid;
    state text;
    -- These are the same for all objects, and are read when the first needs them.
    host text;
    users_operators name[];
BEGIN
    FOREACH object IN ARRAY objects LOOP
        id := object & 4294967295;
        CASE object
        WHEN pgr.object('relation', id) THEN
            -- Its indexes give a plan its keys, and the host decides its triggers.
            host := coalesce(host, ROW(pgr.limits_temporary_files(), pgr.withheld_function(), pgr.has_timescaledb())::text);
            -- The versions show DDL that has been undone, and a new name of the schema, by which a plan names it.
            state := ROW(pgr.relation_state(id, NULL, NULL),
                         (SELECT ROW(xmin, (SELECT n.xmin FROM pg_namespace n WHERE n.oid = relnamespace)) FROM pg_class WHERE oid = id),
                         ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = id AND indisvalid ORDER BY 1), host);
        WHEN pgr.object('name', id) THEN
            state := pgr.namesakes('relation', ARRAY(SELECT relname FROM pg_class WHERE oid = id));
        WHEN pgr.object('function', id) THEN
            -- A built-in one is not among its namesakes, and only its grants can change.
            SELECT ROW(proacl, pgr.namesakes('function', ARRAY[proname])) INTO state FROM pg_proc WHERE oid = id;
        WHEN pgr.object('operator', id) THEN
            -- Dozens of built-in ones have each name, so it pays to know which names users have given theirs.
            users_operators := coalesce(users_operators, ARRAY(SELECT oprname FROM pg_operator WHERE oid >= 16384));
            state := CASE WHEN cardinality(users_operators) = 0 THEN '{}' ELSE
                pgr.namesakes('operator', ARRAY(SELECT oprname FROM pg_operator WHERE oid = id AND oprname = ANY (users_operators))) END;
        WHEN pgr.object('collation', id) THEN
            state := pgr.namesakes('collation', ARRAY(SELECT collname FROM pg_collation WHERE oid = id));
        WHEN pgr.object('type', id) THEN
            SELECT ROW(xmin, pgr.namesakes('type', ARRAY[typname]),
                CASE typtype
                    WHEN 'e' THEN ARRAY(SELECT xmin FROM pg_enum WHERE enumtypid = id ORDER BY enumsortorder)
                    WHEN 'c' THEN ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 ORDER BY attnum)
                    WHEN 'd' THEN ARRAY(SELECT xmin FROM pg_constraint WHERE contypid = id ORDER BY conname) END,
                ARRAY(SELECT xmin FROM pg_cast WHERE castsource = id ORDER BY casttarget))
            INTO state FROM pg_type WHERE oid = id;
        WHEN pgr.object('role', id) THEN
            state := pgr.role_state(id);
        WHEN pgr.object('vocabulary', id) THEN
            state := pgr.vocabulary_state(id);
        WHEN pgr.object('variables', id) THEN
            state := CASE id WHEN 0 THEN pgr.all_variables_state() ELSE pgr.variables_state(id) END;
        ELSE
            state := pgr.catalog_state(object);
        END CASE;
        fingerprint := hashtextextended(coalesce(state, ''), object);
        RETURN NEXT;
    END LOOP;
END $$;

-- Like the fingerprint, but it stays as it is under DDL that can change no result of a query with these columns and readers.
CREATE OR REPLACE FUNCTION pgr.object_meaning(object bigint, fingerprint bigint, columns name[], readers oid[]) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    id oid := object & 4294967295;
BEGIN
    RETURN CASE object WHEN pgr.object('relation', id) THEN hashtextextended(coalesce(pgr.relation_state(id, columns, readers), ''), object) ELSE fingerprint END;
END $$;

-- Volatile, so that under READ COMMITTED it sees the catalogs as they are now, whoever calls it.
CREATE OR REPLACE FUNCTION pgr.fingerprint(objects bigint[]) RETURNS bigint
LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    RETURN (SELECT coalesce(pg_catalog.bit_xor(f.fingerprint), 0) FROM pgr.fingerprints(objects) f);
END $$;

-- Declared immutable so that it runs when a statement is planned. PostgreSQL plans a prepared
-- statement again after DDL on any relation that it mentions, so between migrations this costs nothing.
CREATE OR REPLACE FUNCTION pgr.fingerprint_when_planned(objects bigint[]) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN pgr.fingerprint(objects);
END $$;

-- What must be as it was when a query reads, since a check afterwards could miss it. A policy of its tables, or a right of
-- its roles, leaves no trace once it is taken back. An overload of its built-in functions, or an operator, can come by a rename.
CREATE OR REPLACE FUNCTION pgr.reading_fingerprint(tables oid[], roles oid[], functions oid[]) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN hashtextextended(concat(
        ARRAY(SELECT oid FROM pg_policy WHERE polrelid = ANY (tables) ORDER BY oid::bigint),
        ARRAY(SELECT pgr.role_state(id) FROM unnest(roles) id),
        ARRAY(SELECT ROW(oid, (SELECT ROW(n.oid, n.xmin) FROM pg_namespace n WHERE n.oid = pronamespace)) FROM pg_proc
              WHERE proname = ANY (ARRAY(SELECT proname FROM pg_proc WHERE oid = ANY (functions))) AND oid::bigint >= 16384 ORDER BY oid::bigint),
        ARRAY(SELECT ROW(n.oid, n.xmin, operators) FROM (
                  SELECT oprnamespace, sum(oid::bigint) FROM pg_operator WHERE oid >= 16384 GROUP BY 1) o (id, operators)
              JOIN pg_namespace n ON n.oid = id ORDER BY id)), 0);
END $$;
