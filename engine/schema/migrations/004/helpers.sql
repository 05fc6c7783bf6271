-- These helpers have gone, or changed their signatures. The tables are as they were.
DROP FUNCTION IF EXISTS pgr.seal(), pgr.words_of(oid), pgr.with_temporary_last(text);
