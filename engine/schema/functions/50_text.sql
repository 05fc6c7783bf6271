-- The error that stops text from being one statement that returns rows; NULL if it is one.
-- A cursor that is never fetched runs nothing, and cannot be opened on several statements.
CREATE OR REPLACE FUNCTION pgr.objection(query text, path text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unread refcursor;
BEGIN
    SET LOCAL transaction_read_only = on;
    PERFORM set_config('search_path', pgr.with_temporary_last(path), true);
    OPEN unread FOR EXECUTE query;
    RAISE SQLSTATE 'PGR00';
EXCEPTION
    WHEN SQLSTATE 'PGR00' THEN RETURN NULL;
    WHEN invalid_cursor_definition OR read_only_sql_transaction THEN RETURN 'the query must be one plain SELECT';
    WHEN OTHERS THEN RETURN SQLERRM;
END $$;

-- Checks that text is one statement, and returns it without a byte order mark and its final semicolon.
CREATE OR REPLACE FUNCTION pgr.one_statement(query text, path text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unmarked text := CASE getdatabaseencoding() WHEN 'UTF8' THEN regexp_replace(query, '^\uFEFF', '') ELSE query END;
    objection text := pgr.objection(unmarked, path);
    pieces text[] := string_to_array(unmarked, ';');
    head text;
BEGIN
    IF objection IS NOT NULL THEN
        PERFORM pgr.refuse('INVALID_QUERY', objection);
    END IF;
    -- PostgreSQL is the scanner. Text up to a semicolon in a string or block comment does not
    -- parse, and text up to one in a line comment still parses with a stray bracket after it.
    FOR count IN 1 .. cardinality(pieces) - 1 LOOP
        head := array_to_string(pieces[:count], ';');
        IF pgr.objection(head, path) IS NULL AND pgr.objection(head || ' )', path) IS NOT NULL THEN
            RETURN head;
        END IF;
    END LOOP;
    RETURN unmarked;
END $$;

-- The caller's search path, with "$user" as the caller means it.
CREATE OR REPLACE FUNCTION pgr.callers_path() RETURNS text LANGUAGE sql STABLE
RETURN replace(current_setting('search_path'), '"$user"', quote_ident(pgr.callers_role()));
