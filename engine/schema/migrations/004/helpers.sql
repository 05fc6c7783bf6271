-- These helpers have gone, or changed their signatures.
DROP FUNCTION IF EXISTS pgr.seal(), pgr.words_of(oid), pgr.with_temporary_last(text);
