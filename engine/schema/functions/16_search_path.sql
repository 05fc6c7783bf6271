-- The schemas that a role finds on a search path, in order, as PostgreSQL reads that setting.
CREATE OR REPLACE FUNCTION pgr.usable_schemas(path text, reader oid) RETURNS oid[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schemas oid[] := ARRAY(
        SELECT n.oid FROM regexp_matches(path, '"((?:[^"]|"")*)"|([^,\s]+)', 'g') WITH ORDINALITY entry (parts, place),
             coalesce(replace(parts[1], '""', '"'), lower(parts[2] COLLATE "C")) written, pg_namespace n
        WHERE nspname = CASE written WHEN '$user' THEN pg_get_userbyid(reader) ELSE written::name END
          AND has_schema_privilege(reader, n.oid, 'USAGE')
        ORDER BY place);
BEGIN
    RETURN CASE WHEN 'pg_catalog'::regnamespace = ANY (schemas) THEN schemas ELSE 'pg_catalog'::regnamespace::oid || schemas END;
END $$;

CREATE OR REPLACE FUNCTION pgr.path_of(schemas oid[]) RETURNS text LANGUAGE sql STABLE
RETURN array_to_string(schemas::regnamespace[], ', ');

-- A path for a session that is not the service's. Unless a path names them, the caller's temporary tables, views and types come first.
CREATE OR REPLACE FUNCTION pgr.with_temporary_last(path text) RETURNS text LANGUAGE sql STABLE
RETURN concat_ws(', ', nullif(trim(path), ''), 'pg_temp');

-- What ALTER ROLE and ALTER DATABASE give a new session of a role for a setting; NULL if nothing.
-- Unless the database's are wanted too, only the role's own count.
CREATE OR REPLACE FUNCTION pgr.configured(setting text, login oid, or_database boolean) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT option_value FROM pg_db_role_setting, pg_options_to_table(setconfig)
            WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
              AND (setrole = login OR (setrole = 0 AND or_database)) AND lower(option_name) = setting
            ORDER BY setrole = 0, setdatabase = 0 LIMIT 1);
END $$;

-- The role that a query runs as, and where it looks for names: in the role's own search path, and then in the subscription's.
CREATE OR REPLACE FUNCTION pgr.reader(role_name text, path text) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    service oid := (SELECT oid FROM pg_roles WHERE rolname = current_user);
    reader oid := (SELECT oid FROM pg_roles WHERE rolname::text = coalesce(nullif(role_name, ''), current_user));
    schemas oid[];
    closed regnamespace;
BEGIN
    IF reader IS NULL THEN
        PERFORM pgr.refuse('INVALID_QUERY', format('role %I does not exist', role_name));
    ELSIF NOT pgr.may_become(reader) THEN
        PERFORM pgr.refuse('MISSING_PRIVILEGE', format('the service cannot act as this role; run GRANT %I TO %I', role_name, current_user));
    END IF;
    IF reader <> service THEN
        -- A subscription's path has the service's name where PostgreSQL's default has "$user".
        path := concat_ws(', ', nullif(pgr.configured('search_path', reader, false), ''),
                          CASE WHEN starts_with(path, quote_ident(current_user) || ',') THEN '"$user"' END, nullif(path, ''));
    END IF;
    schemas := pgr.usable_schemas(path, reader);
    SELECT id INTO closed FROM unnest(schemas) id WHERE NOT has_schema_privilege(id, 'USAGE');
    IF FOUND THEN
        PERFORM pgr.refuse('MISSING_PRIVILEGE', format('the role searches a schema that the service cannot; run GRANT USAGE ON SCHEMA %s TO %I', closed, current_user));
    END IF;
    RETURN json_build_object(
        'oid', reader::bigint, 'name', pg_get_userbyid(reader), 'impersonates', pg_get_userbyid(reader) <> session_user,
        'path', path, 'resolved_path', pgr.path_of(schemas),
        'schemas', ARRAY(SELECT nspname FROM pg_namespace WHERE oid = ANY (schemas)),
        'closed', ARRAY(SELECT id::regnamespace::text FROM unnest(pgr.usable_schemas(path, service)) id WHERE NOT has_schema_privilege(reader, id, 'USAGE')));
END $$;
