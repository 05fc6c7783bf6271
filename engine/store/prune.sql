-- Deletes what the events with ids in ($1, $2] have made obsolete. What is left of
-- each gen starts with a snapshot or a description, so replaying it gives the present.
WITH latest AS (
    SELECT DISTINCT ON (gen) gen, CASE WHEN kind IN ('dropped', 'replied') THEN id + 1 ELSE id END AS first_kept
    FROM pgr.events WHERE id > $1 AND id <= $2 AND kind IN ('snapshot', 'described', 'dropped', 'replied')
    ORDER BY gen, id DESC
), pruned AS (
    DELETE FROM pgr.events e USING latest WHERE e.gen = latest.gen AND e.id < latest.first_kept RETURNING e.snapshot
)
DELETE FROM pgr.snapshots WHERE id = ANY (ARRAY(SELECT snapshot FROM pruned WHERE snapshot <> 0))
