-- The Function $1.
SELECT json_build_object(
    'oid', p.oid::bigint, 'schema', (SELECT nspname FROM pg_namespace WHERE oid = pronamespace), 'name', proname, 'kind', prokind,
    'overloaded', EXISTS (SELECT FROM pg_proc other WHERE (other.proname, other.pronamespace) = (p.proname, p.pronamespace) AND other.oid <> p.oid),
    'returns_set', proretset, 'immutable', provolatile = 'i', 'language', lanname, 'library', probin,
    'inputs', proargtypes::oid[]::bigint[], 'result', prorettype::bigint,
    'arguments', ARRAY(
        SELECT json_build_object('name', name, 'type', type::bigint)
        FROM unnest(coalesce(proallargtypes, proargtypes::oid[]), proargnames) argument (type, name) WHERE p.oid >= 16384),
    'has_outputs', coalesce(proargmodes && '{o,b}', false),
    'defaults', CASE WHEN p.oid >= 16384 THEN proargdefaults::text END,
    'definer', CASE WHEN prosecdef THEN proowner::bigint END,
    'sets', (SELECT json_object_agg(lower(option_name), option_value) FROM pg_options_to_table(proconfig)),
    'tree', CASE WHEN p.oid >= 16384 THEN prosqlbody::text END,
    'source', CASE WHEN p.oid >= 16384 AND lanname IN ('sql', 'plpgsql') THEN prosrc END,
    'digest', CASE WHEN p.oid >= 16384 THEN hashtextextended(ROW(
        prolang, prosrc, probin, prosqlbody, proisstrict, provolatile, proconfig, proargnames, proargdefaults, CASE WHEN prosecdef THEN proowner END,
        (SELECT a FROM pg_aggregate a WHERE aggfnoid = p.oid))::text, 0) END,
    'parts', (
        SELECT array_remove(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn, aggmtransfn, aggminvtransfn, aggmfinalfn,
                                  coalesce((SELECT oprcode FROM pg_operator WHERE oid = aggsortop), 0)]::oid[]::bigint[], 0)
        FROM pg_aggregate WHERE aggfnoid = p.oid AND p.oid >= 16384))
FROM pg_proc p JOIN pg_language l ON l.oid = prolang
WHERE p.oid = $1
