-- pgr.subscribe does not count the tables of a query that it leaves to the leader.
ALTER TABLE pgr.definitions ALTER num_tables DROP NOT NULL;
