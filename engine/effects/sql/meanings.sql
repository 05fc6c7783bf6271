-- The meanings of the name $4: in the schema $1, or else on the search path $2 of the role $3, or with the role 0 anywhere.
WITH schemas AS MATERIALIZED (
    SELECT CASE
        WHEN $1::text <> '' THEN ARRAY(SELECT oid FROM pg_namespace WHERE nspname = $1::text::name)
        WHEN $3::oid <> 0 THEN pgr.usable_schemas($2, $3)
        ELSE ARRAY(SELECT oid FROM pg_namespace) END AS oids)
SELECT json_build_object(
    'relations', ARRAY(
        SELECT oid::bigint FROM pg_class WHERE relname = $4::text::name AND relnamespace = ANY (oids) AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 't')
        ORDER BY array_position(oids, relnamespace) LIMIT 1),
    'functions', ARRAY(SELECT oid::bigint FROM pg_proc WHERE proname = $4::text::name AND pronamespace = ANY (oids) AND prokind <> 'p'
                       ORDER BY array_position(oids, pronamespace), oid),
    'operators', ARRAY(SELECT oid::bigint FROM pg_operator WHERE oprname = $4::text::name AND oprnamespace = ANY (oids) AND oid >= 16384 AND oprcode <> 0
                       ORDER BY array_position(oids, oprnamespace), oid),
    'types', ARRAY(SELECT oid::bigint FROM pg_type WHERE typname = $4::text::name AND typnamespace = ANY (oids) ORDER BY array_position(oids, typnamespace)),
    'ambiguous_type', $1::text = '' AND pgr.ambiguous_types(ARRAY[$4::text::name]) <> '{}')
FROM schemas
