-- These helpers have gone, or changed their signatures.
DROP FUNCTION IF EXISTS pgr.seal(), pgr.visible_message(text, text), pgr.ancestors(oid);
