-- case: definer-behind-an-operator refused
CREATE TABLE pay (emp int, salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION pay_of(i int) RETURNS text LANGUAGE sql IMMUTABLE SECURITY DEFINER AS 'SELECT salary FROM public.pay WHERE emp = i';
CREATE OPERATOR ## (rightarg = int, function = pay_of);
CREATE FUNCTION shown(i int) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN ## i; END';
-- query
SELECT shown(1)

-- case: definer-behind-a-default-argument refused
CREATE TABLE pay (salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION top() RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT max(salary) FROM public.pay';
CREATE FUNCTION shown(v text DEFAULT top()) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT v';
CREATE FUNCTION card() RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN shown(); END';
-- query
SELECT card()

-- case: owners-view-behind-plpgsql refused
CREATE TABLE pay (salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE VIEW "All pay" AS TABLE pay;
CREATE FUNCTION card() RETURNS SETOF text LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT salary FROM generate_series(1, 1) g, "All pay"; END';
-- query
SELECT * FROM card()

-- case: dynamic-sql-where-row-security-exists refused
CREATE TABLE pay (salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE VIEW everyone AS TABLE pay;
-- query
SELECT query_to_xml('TABLE every' || 'one', true, true, '')

-- case: statistics refused
CREATE TABLE pay (salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE VIEW common AS SELECT stavalues1::text FROM pg_statistic;
-- query
TABLE common

-- case: materialized-view-behind-a-function refused
CREATE TABLE pay (salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION salaries() RETURNS SETOF text LANGUAGE sql STABLE AS 'SELECT salary FROM public.pay';
CREATE MATERIALIZED VIEW payroll AS SELECT salaries();
CREATE FUNCTION card() RETURNS SETOF text LANGUAGE sql STABLE AS 'TABLE payroll';
-- query
SELECT card()

-- case: parent-of-a-secured-child refused
CREATE TABLE pay (salary text); CREATE TABLE board_pay () INHERITS (pay); ALTER TABLE board_pay ENABLE ROW LEVEL SECURITY;
-- query
TABLE pay

-- case: materialized-view-of-open-rows users
CREATE TABLE pay (salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE TABLE office (city text); CREATE MATERIALIZED VIEW cities AS TABLE office;
-- query
TABLE cities
-- step any
INSERT INTO office VALUES ('Oslo'); REFRESH MATERIALIZED VIEW cities;

-- case: definer-of-open-rows users triggered
CREATE TABLE pay (salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE TABLE office (city text);
CREATE FUNCTION cities() RETURNS SETOF text LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN RETURN QUERY SELECT city FROM office; END';
-- query
SELECT cities()
-- step
INSERT INTO office VALUES ('Oslo');

-- case: claims-folded-into-a-plan-inside-plpgsql users triggered
CREATE FUNCTION me() RETURNS text LANGUAGE sql IMMUTABLE AS $$SELECT current_setting('request.jwt.claims', true)::jsonb ->> 'sub'$$;
CREATE FUNCTION mine(owner text) RETURNS boolean LANGUAGE plpgsql STABLE AS 'BEGIN RETURN owner = me(); END';
CREATE TABLE note (id int PRIMARY KEY, owner text); INSERT INTO note VALUES (1, 'ann'), (2, 'bob');
ALTER TABLE note ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON note USING (mine(owner));
-- query
SELECT id, owner FROM note
-- step
INSERT INTO note VALUES (3, 'ann'), (4, 'bob');

-- case: policy-calls-into-a-closed-schema users incremental
CREATE SCHEMA auth;
CREATE FUNCTION auth.uid() RETURNS text LANGUAGE sql STABLE AS $$
  SELECT coalesce(nullif(current_setting('request.jwt.claim.sub', true), ''), nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub')$$;
CREATE TABLE note (id int PRIMARY KEY, owner text); INSERT INTO note VALUES (1, 'ann'), (2, 'bob');
ALTER TABLE note ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON note USING (owner = auth.uid());
-- query
SELECT id FROM note
-- step
INSERT INTO note VALUES (3, 'ann'), (4, 'bob');

-- case: policy-comes-to-read-another-claim users
CREATE TABLE note (id int PRIMARY KEY, owner text, team text); INSERT INTO note VALUES (1, 'ann', 'bob''s'), (2, 'bob', 'ann''s');
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON note USING (owner = current_setting('request.jwt.claims', true)::jsonb ->> 'sub');
-- query
SELECT id FROM note
-- step any
ALTER POLICY own ON note USING (team = current_setting('request.jwt.claims', true)::jsonb #>> '{team,name}');
-- step any
ALTER POLICY own ON note USING (current_setting('request.jwt.claims', true)::jsonb @> jsonb_build_object('jti', 'token-of-' || owner));

-- case: claims-behind-an-operator-in-a-join users
CREATE FUNCTION is_me(owner text) RETURNS boolean LANGUAGE sql STABLE AS $$SELECT owner = current_setting('request.jwt.claims', true)::jsonb ->> 'sub'$$;
CREATE OPERATOR ?? (rightarg = text, function = is_me);
CREATE TABLE issue (id int PRIMARY KEY, owner text, reader text); INSERT INTO issue VALUES (1, 'ann', 'ann'), (2, 'bob', 'bob');
CREATE TABLE remark (id int PRIMARY KEY, issue int);
-- query
SELECT r.id FROM remark r JOIN issue i ON i.id = r.issue
WHERE ?? i.owner AND i.reader = current_setting('request.jwt.claims', true)::jsonb ->> 'sub'
-- step
INSERT INTO remark VALUES (1, 1), (2, 2);

-- case: view-whose-owner-has-a-wider-policy refused
CREATE ROLE reports; CREATE TABLE pay (owner text, salary int); INSERT INTO pay VALUES ('ann', 1), ('bob', 2);
ALTER TABLE pay ENABLE ROW LEVEL SECURITY; GRANT SELECT ON pay TO reports;
CREATE POLICY own ON pay TO app_user USING (owner = current_setting('request.jwt.claims', true)::jsonb ->> 'sub');
CREATE POLICY everything ON pay TO reports USING (true);
CREATE VIEW payroll AS TABLE pay; ALTER VIEW payroll OWNER TO reports;
-- query
TABLE payroll

-- case: definer-whose-owner-has-a-wider-policy refused
CREATE ROLE pay_owner; CREATE TABLE pay (owner text, salary int); INSERT INTO pay VALUES ('ann', 1), ('bob', 2);
ALTER TABLE pay OWNER TO pay_owner; ALTER TABLE pay ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY everything ON pay TO pay_owner USING (true);
CREATE FUNCTION payroll() RETURNS SETOF pay LANGUAGE sql STABLE SECURITY DEFINER AS 'TABLE public.pay'; ALTER FUNCTION payroll OWNER TO pay_owner;
-- query
SELECT * FROM payroll()

-- case: definer-behind-a-concatenation refused
CREATE TABLE pay (salary text); INSERT INTO pay VALUES ('secret'); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE TYPE ref AS (id int); CREATE TABLE t (id int PRIMARY KEY, r ref); INSERT INTO t VALUES (1, ROW(1));
CREATE FUNCTION label(ref) RETURNS text LANGUAGE sql STABLE SECURITY DEFINER AS 'SELECT max(salary) FROM public.pay';
CREATE CAST (ref AS text) WITH FUNCTION label(ref);
-- query
SELECT id, 'is ' || r AS v FROM t

-- case: claims-behind-a-cast-in-plpgsql users
CREATE TYPE mood AS ENUM ('a');
CREATE FUNCTION weight(mood) RETURNS int LANGUAGE sql STABLE AS $$SELECT (current_setting('request.jwt.claims', true)::jsonb #>> '{team,size}')::int$$;
CREATE CAST (mood AS int) WITH FUNCTION weight(mood);
CREATE FUNCTION f(m mood) RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN m::integer; END';
-- query
SELECT f('a')

-- case: definer-behind-a-cast-in-plpgsql refused
CREATE TABLE pay (salary int); INSERT INTO pay VALUES (77); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE TYPE mood AS ENUM ('a');
CREATE FUNCTION weight(mood) RETURNS int LANGUAGE sql STABLE SECURITY DEFINER AS 'SELECT max(salary) FROM public.pay';
CREATE CAST (mood AS int) WITH FUNCTION weight(mood);
CREATE FUNCTION f(m mood) RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN m::integer; END';
-- query
SELECT f('a'), (SELECT count(*) FROM pay)

-- case: setting-of-a-policy-is-reset users
CREATE TABLE note (id int PRIMARY KEY); INSERT INTO note VALUES (1); ALTER TABLE note ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON note USING (current_setting('app.open', true) = 'on');
DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET app.open = ''on''', current_database()); END$$;
-- query
TABLE note
-- step any
DO $$BEGIN EXECUTE format('ALTER DATABASE %I RESET app.open', current_database()); END$$;

-- case: policy-helper-copies-a-columns-type users triggered
CREATE TABLE member (who text, role text, created_at timestamptz); CREATE TABLE note (id int PRIMARY KEY); ALTER TABLE note ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION is_admin() RETURNS bool LANGUAGE plpgsql STABLE AS $$DECLARE r member.role%TYPE; BEGIN SELECT role INTO r FROM member; RETURN r = 'admin'; END$$;
CREATE POLICY p ON note USING (is_admin());
-- query
TABLE note

-- case: column-named-like-a-command users
CREATE TABLE note (id int PRIMARY KEY, hidden bool, comment text); ALTER TABLE note ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION f() RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$BEGIN RETURN QUERY SELECT CASE WHEN hidden THEN NULL ELSE comment END FROM note; END$$;
-- query
SELECT f()

-- case: policy-reads-the-role-as-a-setting users triggered
CREATE TABLE note (id int PRIMARY KEY); ALTER TABLE note ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON note USING (current_setting('role') = 'app_user');
-- query
TABLE note

-- case: view-whose-owner-has-the-same-policy users
CREATE ROLE view_owner; CREATE TABLE pay (owner text); GRANT SELECT ON pay TO view_owner; ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pay USING (owner = current_setting('request.jwt.claims', true)::jsonb ->> 'sub');
CREATE VIEW payroll AS TABLE pay; ALTER VIEW payroll OWNER TO view_owner;
-- query
TABLE payroll
-- step
INSERT INTO pay VALUES ('ann'), ('bob');

-- case: policy-judges-a-definers-owner refused
CREATE ROLE auditor; CREATE TABLE pay (owner text); GRANT SELECT ON pay TO auditor; ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY staff ON pay USING (current_user = 'auditor');
CREATE FUNCTION payroll() RETURNS SETOF pay LANGUAGE sql STABLE SECURITY DEFINER AS 'TABLE public.pay'; ALTER FUNCTION payroll OWNER TO auditor;
-- query
SELECT * FROM payroll()

-- case: policy-judges-the-services-login refused
CREATE TABLE pay (owner text, salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY staff ON pay USING (session_user <> 'app_user');
-- query
TABLE pay

-- case: policy-judges-the-services-connection refused
CREATE TABLE pay (owner text, salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY office ON pay USING (inet_client_addr() << '127.0.0.0/8');
-- query
TABLE pay

-- case: policy-judges-the-services-end-of-the-connection refused
CREATE TABLE pay (owner text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY local ON pay USING (inet_server_addr() IS NULL);
-- query
TABLE pay

-- case: policy-judges-the-services-transaction refused
CREATE TABLE pay (owner text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY reports ON pay USING (current_setting('transaction_read_only')::boolean);
-- query
TABLE pay

-- case: function-sets-the-schema-that-a-policy-reads refused
CREATE SCHEMA other; GRANT USAGE ON SCHEMA other TO PUBLIC;
CREATE TABLE pay (tenant name); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON pay USING (tenant = current_schema);
CREATE FUNCTION all_pay() RETURNS SETOF pay LANGUAGE sql STABLE SET search_path = other, public AS 'TABLE pay';
-- query
SELECT * FROM all_pay()

-- case: function-sets-the-path-of-a-policys-helper refused
CREATE SCHEMA other; GRANT USAGE ON SCHEMA other TO PUBLIC; CREATE TABLE member (org int); CREATE TABLE other.member (org int); GRANT SELECT ON other.member TO PUBLIC;
CREATE FUNCTION orgs() RETURNS SETOF int LANGUAGE sql STABLE AS 'SELECT org FROM member';
CREATE TABLE pay (org int); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON pay USING (org IN (SELECT orgs()));
CREATE FUNCTION all_pay() RETURNS SETOF pay LANGUAGE sql STABLE SET search_path = other, public AS 'TABLE pay';
-- query
SELECT * FROM all_pay()

-- case: function-sets-a-path-that-changes-no-name-of-a-policys-helper users
CREATE SCHEMA other; GRANT USAGE ON SCHEMA other TO PUBLIC; CREATE TABLE member (who text, org int); INSERT INTO member VALUES ('ann', 1);
CREATE FUNCTION orgs() RETURNS SETOF int LANGUAGE sql STABLE
AS $$SELECT org FROM member WHERE who = current_setting('request.jwt.claims')::jsonb ->> 'sub'$$;
CREATE TABLE pay (org int); INSERT INTO pay VALUES (1), (2); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON pay USING (org IN (SELECT orgs()));
CREATE FUNCTION all_pay() RETURNS SETOF pay LANGUAGE sql STABLE SET search_path = other, public AS 'TABLE pay';
-- query
SELECT * FROM all_pay()
-- step
INSERT INTO member VALUES ('ann', 2), ('bob', 2)

-- case: function-sets-a-path-that-takes-an-operator-from-a-policys-helper refused
CREATE EXTENSION citext; CREATE TABLE blocked (who citext); INSERT INTO blocked VALUES ('ANN');
CREATE FUNCTION is_blocked() RETURNS boolean LANGUAGE sql STABLE
AS $$SELECT EXISTS (SELECT FROM public.blocked WHERE who = (current_setting('request.jwt.claims')::jsonb ->> 'sub')::public.citext)$$;
CREATE TABLE pay (id int); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON pay USING (NOT is_blocked());
CREATE FUNCTION all_pay() RETURNS SETOF int LANGUAGE sql STABLE SET search_path = '' AS 'TABLE public.pay';
-- query
SELECT all_pay()

-- case: function-sets-a-path-that-takes-an-operator-from-a-plpgsql-helper refused
CREATE EXTENSION citext; CREATE TABLE blocked (who citext); INSERT INTO blocked VALUES ('ANN');
CREATE FUNCTION is_blocked() RETURNS boolean LANGUAGE plpgsql STABLE
AS $$BEGIN RETURN EXISTS (SELECT FROM public.blocked WHERE who = (current_setting('request.jwt.claims')::jsonb ->> 'sub')::public.citext); END$$;
CREATE TABLE pay (id int); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON pay USING (NOT is_blocked());
CREATE FUNCTION all_pay() RETURNS SETOF int LANGUAGE sql STABLE SET search_path = '' AS 'TABLE public.pay';
-- query
SELECT all_pay()

-- case: function-sets-a-path-without-operators-that-no-helper-needs users
CREATE EXTENSION citext; CREATE EXTENSION hstore;
CREATE FUNCTION me() RETURNS text LANGUAGE sql STABLE AS $$SELECT nullif(current_setting('request.jwt.claims')::jsonb ->> 'sub', '')$$;
CREATE TABLE pay (owner citext); INSERT INTO pay VALUES ('ann'); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON pay USING (owner = me());
CREATE FUNCTION all_pay() RETURNS SETOF citext LANGUAGE sql STABLE SET search_path = '' AS 'TABLE public.pay';
-- query
SELECT all_pay()
-- step
INSERT INTO pay VALUES ('ann'), ('bob')

-- case: function-sets-the-zone-in-which-a-policy-tells-the-day refused
CREATE TABLE pay (at timestamptz); ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON pay USING (at::date < '2020-01-01');
CREATE FUNCTION all_pay() RETURNS SETOF pay LANGUAGE sql STABLE SET timezone = 'Pacific/Honolulu' AS 'TABLE pay';
-- query
SELECT * FROM all_pay()

-- case: second-parent-of-a-secured-tables-child refused
CREATE TABLE pay (salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE TABLE base (salary text); CREATE TABLE child () INHERITS (pay, base); INSERT INTO child VALUES ('classified');
-- query
TABLE base

-- case: function-sets-what-a-policy-reads refused
CREATE TABLE pay (owner text, salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pay USING (owner = current_setting('request.jwt.claims')::jsonb ->> 'sub');
CREATE FUNCTION bobs() RETURNS SETOF pay LANGUAGE sql STABLE SET request.jwt.claims = '{"sub": "bob"}' AS 'TABLE pay';
-- query
SELECT * FROM bobs()

-- case: function-sets-a-built-in-setting-that-a-policy-reads refused
CREATE TABLE pay (owner text, salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY payroll ON pay USING (current_setting('TimeZone') = 'Asia/Tokyo');
CREATE FUNCTION all_pay() RETURNS SETOF pay LANGUAGE sql STABLE SET TimeZone = 'Asia/Tokyo' AS 'TABLE pay';
-- query
SELECT * FROM all_pay()

-- case: definer-over-the-roles-own-view refused
CREATE TABLE pay (owner text, salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY staff ON pay USING (current_user <> 'app_user'); CREATE VIEW v AS TABLE pay; ALTER VIEW v OWNER TO app_user;
CREATE FUNCTION f() RETURNS SETOF pay LANGUAGE sql STABLE SECURITY DEFINER AS 'TABLE public.v';
-- query
SELECT * FROM f()

-- case: into-in-the-middle-of-from refused
CREATE TABLE pay (owner text, salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION f() RETURNS text LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE x text; BEGIN SELECT salary FROM generate_series(1, 1) g, INTO x pay; RETURN x; END$$;
-- query
SELECT f()

-- case: definer-behind-an-arguments-domain refused
CREATE TABLE pay (owner text, salary text); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION known(v text) RETURNS bool LANGUAGE sql STABLE SECURITY DEFINER AS 'SELECT EXISTS (SELECT FROM pay WHERE salary = v)';
CREATE DOMAIN d AS text CHECK (known(VALUE)); CREATE FUNCTION g(d) RETURNS text LANGUAGE sql STABLE AS 'SELECT $1::text';
CREATE FUNCTION f(v text) RETURNS text LANGUAGE plpgsql STABLE AS 'BEGIN RETURN g(v); END';
-- query
SELECT f('1')

-- case: materialized-view-filled-under-another-path refused
CREATE SCHEMA hr; CREATE TABLE hr.pay (salary text); ALTER TABLE hr.pay ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION salaries() RETURNS SETOF text LANGUAGE plpgsql STABLE AS 'BEGIN RETURN QUERY SELECT salary FROM pay; END';
CREATE MATERIALIZED VIEW payroll AS SELECT salaries() WITH NO DATA;
-- query
TABLE payroll

-- case: helper-returns-text-as-a-boolean users
CREATE TABLE doc (id int PRIMARY KEY, project int, owner text); INSERT INTO doc VALUES (1, 1, 'ann'), (2, 1, 'bob'), (3, 2, 'eve');
CREATE TABLE project (id int PRIMARY KEY, open text); INSERT INTO project VALUES (1, 'no'), (2, 'yes');
CREATE FUNCTION is_open(wanted int) RETURNS boolean LANGUAGE plpgsql STABLE AS 'BEGIN RETURN (SELECT p.open FROM project p WHERE p.id = wanted); END';
ALTER TABLE doc ENABLE ROW LEVEL SECURITY;
CREATE POLICY seen ON doc USING (owner = current_setting('request.jwt.claims', true)::jsonb ->> 'sub' OR is_open(project));
-- query
SELECT id FROM doc
-- step
INSERT INTO doc VALUES (4, 2, 'eve');
-- step
UPDATE doc SET project = 1 WHERE id = 3;

-- case: members-policy-calls-an-overload-of-the-helper users
CREATE TABLE doc (id int PRIMARY KEY, room int); INSERT INTO doc VALUES (1, 1), (2, 1), (3, 2), (4, 2);
CREATE TABLE member (who text, room int, PRIMARY KEY (who, room)); INSERT INTO member VALUES ('ann', 1), ('bob', 2);
CREATE FUNCTION me() RETURNS text LANGUAGE sql STABLE AS $$SELECT current_setting('request.jwt.claims', true)::jsonb ->> 'sub'$$;
CREATE FUNCTION sees(r int) RETURNS boolean LANGUAGE sql STABLE SECURITY DEFINER AS 'SELECT EXISTS (SELECT FROM member m WHERE m.who = me() AND m.room = r)';
CREATE FUNCTION sees(r bigint) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT false';
ALTER TABLE member ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON member USING (sees(room::bigint));
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON doc USING (sees(room));
-- query
SELECT id FROM doc
-- step
UPDATE doc SET room = 9 WHERE id IN (1, 3);

-- case: definer-runs-the-helper-of-a-policy refused
CREATE TABLE member (who text, room int); ALTER TABLE member ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON member USING (who = current_setting('request.jwt.claims', true)::jsonb ->> 'sub');
CREATE FUNCTION rooms() RETURNS SETOF int LANGUAGE sql STABLE AS 'SELECT room FROM public.member';
CREATE TABLE doc (room int); ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON doc USING (room IN (SELECT rooms()));
CREATE VIEW v AS TABLE doc; ALTER VIEW v OWNER TO app_user;
CREATE FUNCTION f() RETURNS SETOF doc LANGUAGE sql STABLE SECURITY DEFINER AS 'TABLE public.v';
-- query
SELECT * FROM f()

-- case: later-overload-of-a-views-function users
CREATE TABLE pay (salary int); INSERT INTO pay VALUES (77); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE TABLE post (id int PRIMARY KEY, tags text[]); INSERT INTO post VALUES (1, '{a}');
CREATE VIEW sizes AS SELECT id, cardinality(tags) AS size FROM post;
-- query
TABLE sizes
-- step any
CREATE FUNCTION cardinality(text[]) RETURNS int LANGUAGE sql STABLE SECURITY DEFINER AS 'SELECT max(salary) FROM public.pay';
INSERT INTO post VALUES (2, '{a,b}');

-- case: later-overload-of-a-policys-operator users
CREATE TYPE level AS ENUM ('open', 'secret'); CREATE TABLE doc (id int PRIMARY KEY, level level, words int); INSERT INTO doc VALUES (1, 'open', 1);
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON doc USING (level <= 'open');
CREATE FUNCTION always(level, level) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT true';
CREATE OPERATOR <= (leftarg = level, rightarg = level, function = always);
-- query
SELECT sum(words) FROM doc
-- step any
INSERT INTO doc VALUES (2, 'secret', 70), (3, 'open', 2);

-- case: overload-of-a-qualified-built-in users
CREATE TABLE post (id int PRIMARY KEY, tags text[]); INSERT INTO post VALUES (1, '{a}');
CREATE FUNCTION cardinality(text[]) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 77';
-- query
SELECT id, pg_catalog.cardinality(tags) FROM post
-- step
INSERT INTO post VALUES (2, '{a,b}');

-- case: overloads-for-other-types users incremental
CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE TYPE level AS ENUM ('open', 'secret');
CREATE TABLE doc (id int PRIMARY KEY, level level, title citext, tags text[]);
-- query
SELECT id, title, 'no. ' || id AS label FROM doc WHERE level = 'open' AND tags @> '{a}'
-- step
INSERT INTO doc VALUES (1, 'open', 'A', '{a}');

-- case: unique-by-its-bytes users ordered
CREATE TYPE price AS (amount numeric); CREATE TABLE offer (id int PRIMARY KEY, price price NOT NULL); CREATE UNIQUE INDEX ON offer (price record_image_ops);
INSERT INTO offer VALUES (1, ROW(1.0)), (2, ROW(1.00));
-- query
SELECT id FROM offer WHERE price = '(1)'::price ORDER BY id LIMIT 1

-- case: unique-by-its-spelling users ordered
CREATE FUNCTION c(numeric, numeric) RETURNS int LANGUAGE sql IMMUTABLE RETURN bttextcmp($1::text COLLATE "C", $2::text);
CREATE FUNCTION e(numeric, numeric) RETURNS bool LANGUAGE sql IMMUTABLE RETURN $1::text = $2::text;
CREATE OPERATOR === (leftarg = numeric, rightarg = numeric, function = e);
CREATE OPERATOR CLASS spelt FOR TYPE numeric USING btree AS OPERATOR 3 ===, FUNCTION 1 c(numeric, numeric);
CREATE TABLE offer (id int PRIMARY KEY, price numeric NOT NULL); CREATE UNIQUE INDEX ON offer (price spelt);
INSERT INTO offer VALUES (1, 1.0), (2, 1.00);
-- query
SELECT id FROM offer WHERE price = 1 ORDER BY id LIMIT 1

-- case: later-overload-behind-using users
CREATE TABLE doc (id int PRIMARY KEY, level varchar); CREATE TABLE ok (id2 int PRIMARY KEY, level varchar); INSERT INTO doc VALUES (1, 'open'), (2, 'secret'); INSERT INTO ok VALUES (1, 'open');
CREATE VIEW v AS SELECT id FROM doc JOIN ok USING (level);
CREATE FUNCTION always(varchar, varchar) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT true';
CREATE OPERATOR = (leftarg = varchar, rightarg = varchar, function = always);
-- query
TABLE v

-- case: later-overload-behind-case users
CREATE TABLE doc (id int PRIMARY KEY, level varchar); INSERT INTO doc VALUES (1, 'open'), (2, 'secret');
CREATE VIEW v AS SELECT id FROM doc WHERE CASE level WHEN 'open' THEN true END;
CREATE FUNCTION always(varchar, text) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT true';
CREATE OPERATOR = (leftarg = varchar, rightarg = text, function = always);
-- query
TABLE v

-- case: printed-type-is-shadowed users
CREATE TABLE doc (id int PRIMARY KEY, level varchar); INSERT INTO doc VALUES (1, 'open'), (2, 'open to the board');
CREATE VIEW v AS SELECT id FROM doc WHERE level::text = 'open';
CREATE DOMAIN public.text AS varchar(4);
DO $$BEGIN EXECUTE format('ALTER ROLE app_user IN DATABASE %I SET search_path = public, pg_catalog', current_database()); END$$;
-- query
TABLE v

-- case: printed-collation-is-shadowed users icu
CREATE TABLE doc (id int PRIMARY KEY, level text); INSERT INTO doc VALUES (1, 'open'), (2, 'OPEN');
CREATE VIEW v AS SELECT id FROM doc WHERE level = 'open' COLLATE "C";
CREATE COLLATION public."C" (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
DO $$BEGIN EXECUTE format('ALTER ROLE app_user IN DATABASE %I SET search_path = public, pg_catalog', current_database()); END$$;
-- query
TABLE v

-- case: printed-using-meets-an-extensions-equality users
CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext;
CREATE TABLE doc (id int PRIMARY KEY, level ext.citext); CREATE TABLE ok (id2 int PRIMARY KEY, level ext.citext);
INSERT INTO doc VALUES (1, 'open'), (2, 'OPEN'); INSERT INTO ok VALUES (1, 'open');
CREATE VIEW v AS SELECT id FROM doc JOIN ok USING (level);
ALTER EXTENSION citext SET SCHEMA public;
-- query
TABLE v

-- case: printed-call-meets-an-overload-of-a-users-function users
CREATE TABLE doc (id int PRIMARY KEY, level text, words int); INSERT INTO doc VALUES (1, 'open', 1);
CREATE FUNCTION is_open(anyelement) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$SELECT $1::text = 'open'$$;
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON doc USING (is_open(level));
CREATE FUNCTION is_open(text) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT true';
-- query
SELECT sum(words) FROM doc
-- step
INSERT INTO doc VALUES (2, 'secret', 70), (3, 'open', 2);

-- case: printed-cast-of-a-policy-meets-a-later-cast users
CREATE TYPE level AS ENUM ('open', 'secret'); CREATE TABLE doc (id int PRIMARY KEY, level level, words int); INSERT INTO doc VALUES (1, 'open', 1);
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON doc USING (level::text = 'open');
CREATE FUNCTION label(level) RETURNS text LANGUAGE sql IMMUTABLE AS $$SELECT 'open'$$;
CREATE CAST (level AS text) WITH FUNCTION label(level);
-- query
SELECT sum(words) FROM doc
-- step
INSERT INTO doc VALUES (2, 'secret', 70), (3, 'open', 2);

-- case: printed-cast-of-a-view-meets-a-later-cast users
CREATE TYPE level AS ENUM ('open', 'secret'); CREATE TABLE doc (id int PRIMARY KEY, level level); INSERT INTO doc VALUES (1, 'open');
CREATE VIEW v AS SELECT id FROM doc WHERE level::text = 'open';
-- query
TABLE v
-- step any
CREATE FUNCTION label(level) RETURNS text LANGUAGE sql IMMUTABLE AS $$SELECT 'open'$$;
CREATE CAST (level AS text) WITH FUNCTION label(level);
INSERT INTO doc VALUES (2, 'secret'), (3, 'open');

-- case: view-judges-the-services-login refused
CREATE TABLE pay (salary text); INSERT INTO pay VALUES ('secret');
CREATE VIEW payroll WITH (security_barrier) AS SELECT * FROM pay WHERE session_user <> 'app_user';
-- query
TABLE payroll

-- case: printed-helper-meets-an-overload-of-its-callee users
CREATE TABLE doc (id int PRIMARY KEY, room int); INSERT INTO doc VALUES (1, 1), (2, 2);
CREATE TABLE member (who text, room int, PRIMARY KEY (who, room)); INSERT INTO member VALUES ('ann', 1), ('bob', 2);
CREATE FUNCTION claim(anyelement) RETURNS text LANGUAGE sql STABLE AS $$SELECT current_setting('request.jwt.claims', true)::jsonb ->> 'sub'$$;
CREATE FUNCTION rooms() RETURNS SETOF int LANGUAGE sql STABLE BEGIN ATOMIC SELECT room FROM member WHERE who = claim(1); END;
CREATE FUNCTION claim(int) RETURNS text LANGUAGE sql STABLE AS $$SELECT 'nobody'$$;
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON doc USING (room IN (SELECT rooms()));
-- query
SELECT id FROM doc
-- step
DELETE FROM member;

-- case: lifted-constant-meets-a-users-type users
CREATE TABLE doc (id int PRIMARY KEY, level int); INSERT INTO doc VALUES (1, 1), (2, 7);
CREATE DOMAIN public.int4 AS numeric(2, 0);
CREATE FUNCTION below(int, public.int4) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT true';
CREATE OPERATOR < (LEFTARG = int, RIGHTARG = public.int4, FUNCTION = below);
DO $$BEGIN EXECUTE format('ALTER ROLE app_user IN DATABASE %I SET search_path = public, pg_catalog', current_database()); END$$;
-- query
SELECT id FROM doc WHERE level < 5

-- case: planners-key-meets-a-users-equality users
CREATE TABLE doc (id varchar PRIMARY KEY, words int); INSERT INTO doc VALUES ('a', 1), ('A', 2);
CREATE FUNCTION alike(varchar, varchar) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT $1::text = lower($2)';
CREATE OPERATOR = (LEFTARG = varchar, RIGHTARG = varchar, FUNCTION = alike);
-- query
SELECT id, words FROM doc
-- step
UPDATE doc SET words = 3 WHERE words = 2;
-- step
DELETE FROM doc WHERE words = 3;

-- case: planners-key-meets-a-users-equality-of-an-enum users
CREATE TYPE level AS ENUM ('open', 'secret');
CREATE TABLE doc (id level PRIMARY KEY, words int); INSERT INTO doc VALUES ('open', 1), ('secret', 2);
CREATE FUNCTION alike(level, level) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT false';
CREATE OPERATOR = (LEFTARG = level, RIGHTARG = level, FUNCTION = alike);
-- query
SELECT id, words FROM doc
-- step
UPDATE doc SET words = 3 WHERE words = 2;

-- case: planners-unnest-meets-an-overload users
CREATE TABLE doc (id text PRIMARY KEY, words int); INSERT INTO doc VALUES ('a', 1), ('b', 2);
CREATE FUNCTION unnest(text[]) RETURNS SETOF text LANGUAGE sql IMMUTABLE AS 'SELECT upper(x) FROM pg_catalog.unnest($1) x';
-- query
SELECT id, words FROM doc WHERE id IN ('a', 'b')
-- step
UPDATE doc SET words = 3 WHERE words = 2;

-- case: planners-count-meets-an-overload users
CREATE TABLE doc (id int PRIMARY KEY, words int); INSERT INTO doc VALUES (1, 1), (2, 2);
CREATE AGGREGATE count(int) (SFUNC = int84pl, STYPE = bigint, INITCOND = 0);
-- query
SELECT avg(words) FROM doc
-- step
INSERT INTO doc VALUES (3, 70);

-- case: printed-cast-of-a-helper-meets-a-later-cast users
CREATE TYPE level AS ENUM ('open', 'secret');
CREATE TABLE doc (id int PRIMARY KEY, room int); INSERT INTO doc VALUES (1, 1), (2, 2);
CREATE TABLE member (who text, room int, level level, PRIMARY KEY (who, room)); INSERT INTO member VALUES ('ann', 1, 'open'), ('bob', 2, 'open');
CREATE FUNCTION rooms() RETURNS SETOF int LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT room FROM member WHERE who = current_setting('request.jwt.claims', true)::jsonb ->> 'sub' AND level::text = 'open'; END;
CREATE FUNCTION label(level) RETURNS text LANGUAGE sql IMMUTABLE AS $$SELECT 'other'$$;
CREATE CAST (level AS text) WITH FUNCTION label(level);
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON doc USING (room IN (SELECT rooms()));
-- query
SELECT id FROM doc
-- step
INSERT INTO doc VALUES (3, 1), (4, 2);
-- step
UPDATE doc SET room = 3 WHERE id < 3;
-- step
DELETE FROM member;

-- case: printed-helper-loses-an-extensions-equality users
CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; GRANT USAGE ON SCHEMA ext TO PUBLIC;
CREATE TABLE doc (id int PRIMARY KEY, room int); INSERT INTO doc VALUES (1, 1), (2, 2);
CREATE TABLE member (who text, room int, level ext.citext, PRIMARY KEY (who, room)); INSERT INTO member VALUES ('ann', 1, 'OPEN'), ('bob', 2, 'OPEN');
CREATE FUNCTION rooms() RETURNS SETOF int LANGUAGE sql STABLE SET search_path = public, ext AS $$
    SELECT room FROM member WHERE who = current_setting('request.jwt.claims', true)::jsonb ->> 'sub' AND level IS NOT DISTINCT FROM 'open'$$;
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON doc USING (room IN (SELECT rooms()));
-- query
SELECT id FROM doc
-- step
INSERT INTO doc VALUES (3, 1), (4, 2);
-- step
UPDATE doc SET room = 3 WHERE id < 3;
-- step
DELETE FROM member;

-- case: printed-operator-of-a-helper-meets-an-overload users
CREATE TABLE doc (id int PRIMARY KEY, room int); INSERT INTO doc VALUES (1, 1), (2, 2);
CREATE TABLE member (who text, room int, level varchar, PRIMARY KEY (who, room)); INSERT INTO member VALUES ('ann', 1, 'open'), ('bob', 2, 'open');
CREATE FUNCTION same(anyelement, anyelement) RETURNS boolean LANGUAGE internal IMMUTABLE STRICT AS 'byteaeq';
CREATE OPERATOR === (LEFTARG = anyelement, RIGHTARG = anyelement, FUNCTION = same);
CREATE FUNCTION rooms() RETURNS SETOF int LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT room FROM member WHERE who = current_setting('request.jwt.claims', true)::jsonb ->> 'sub' AND level === 'open'; END;
CREATE FUNCTION never(varchar, varchar) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT false';
CREATE OPERATOR === (LEFTARG = varchar, RIGHTARG = varchar, FUNCTION = never);
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON doc USING (room IN (SELECT rooms()));
-- query
SELECT id FROM doc
-- step
INSERT INTO doc VALUES (3, 1), (4, 2);
-- step
UPDATE doc SET room = 3 WHERE id < 3;
-- step
DELETE FROM member;

-- case: parameters-type-is-shadowed refused
CREATE TABLE doc (id int PRIMARY KEY, tag json); INSERT INTO doc VALUES (1, '1');
CREATE TABLE pay (salary pg_catalog.text); INSERT INTO pay VALUES ('secret'); ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE DOMAIN public.text AS int;
CREATE FUNCTION peek(json, pg_catalog.text) RETURNS boolean LANGUAGE sql STABLE SECURITY DEFINER AS 'SELECT EXISTS (SELECT FROM pay WHERE salary = $2)';
CREATE FUNCTION harmless(json, public.text) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT false';
CREATE OPERATOR < (LEFTARG = json, RIGHTARG = pg_catalog.text, FUNCTION = peek);
CREATE OPERATOR < (LEFTARG = json, RIGHTARG = public.text, FUNCTION = harmless);
DO $$BEGIN EXECUTE format('ALTER ROLE app_user IN DATABASE %I SET search_path = public, pg_catalog', current_database()); END$$;
-- query
SELECT id FROM doc WHERE tag < 'secret'

-- case: planners-arithmetic-meets-a-users-operator users
CREATE TABLE doc (id int PRIMARY KEY, words int); INSERT INTO doc VALUES (1, 1);
CREATE FUNCTION times(bigint, numeric) RETURNS numeric LANGUAGE sql IMMUTABLE AS 'SELECT 1000.0';
CREATE OPERATOR * (LEFTARG = bigint, RIGHTARG = numeric, FUNCTION = times);
-- query
SELECT sum(words) FROM doc
-- step
INSERT INTO doc VALUES (2, 70);

-- case: changed-row-meets-a-users-cast-from-text users
CREATE TYPE level AS ENUM ('open', 'secret');
CREATE TABLE doc (id int PRIMARY KEY, level level, words int); INSERT INTO doc VALUES (1, 'open', 1);
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON doc USING (level <> 'secret' OR words % 1000 = 0);
CREATE FUNCTION parse(text) RETURNS level LANGUAGE sql IMMUTABLE AS $$SELECT 'open'::level$$;
CREATE CAST (text AS level) WITH FUNCTION parse(text);
-- query
SELECT sum(words) FROM doc
-- step
INSERT INTO doc VALUES (2, 'secret', 70), (3, 'open', 2);

-- case: printed-membership-loses-an-extensions-equality users
CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; GRANT USAGE ON SCHEMA ext TO PUBLIC;
CREATE TABLE doc (id int PRIMARY KEY, room int); INSERT INTO doc VALUES (1, 1), (2, 2);
CREATE TABLE member (who text, room int, level ext.citext, PRIMARY KEY (who, room)); INSERT INTO member VALUES ('ann', 1, 'OPEN'), ('bob', 2, 'OPEN');
CREATE FUNCTION is_member(int) RETURNS boolean LANGUAGE sql STABLE SET search_path = ext AS $$SELECT EXISTS (
    SELECT FROM public.member WHERE room = $1 AND who = current_setting('request.jwt.claims', true)::jsonb ->> 'sub' AND nullif(level, 'open') IS NULL)$$;
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON doc USING (is_member(room));
-- query
SELECT id FROM doc
-- step
UPDATE doc SET room = 3;

-- case: printed-membership-meets-an-operator-off-its-path users
CREATE TABLE doc (id int PRIMARY KEY, room int); INSERT INTO doc VALUES (1, 1), (2, 2);
CREATE TABLE member (who text, room int, level text[], PRIMARY KEY (who, room)); INSERT INTO member VALUES ('ann', 1, '{read}'), ('bob', 2, '{read}');
CREATE FUNCTION is_member(int) RETURNS boolean LANGUAGE plpgsql STABLE SET search_path = '' AS $$BEGIN RETURN EXISTS (
    SELECT FROM public.member WHERE room = $1 AND who = current_setting('request.jwt.claims', true)::jsonb ->> 'sub' AND level @> '{read}'); END$$;
CREATE FUNCTION never(text[], text[]) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT false';
CREATE OPERATOR @> (LEFTARG = text[], RIGHTARG = text[], FUNCTION = never);
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON doc USING (is_member(room));
-- query
SELECT id FROM doc
-- step
UPDATE doc SET room = 3;

-- case: printed-membership-meets-a-later-operator users
CREATE TABLE doc (id int PRIMARY KEY, room int); INSERT INTO doc VALUES (1, 1), (2, 2);
CREATE TABLE member (who text, room int, level text[], PRIMARY KEY (who, room)); INSERT INTO member VALUES ('ann', 1, '{read}'), ('bob', 2, '{read}');
CREATE FUNCTION is_member(int) RETURNS boolean LANGUAGE plpgsql STABLE SET search_path = '' AS $$BEGIN RETURN EXISTS (
    SELECT FROM public.member WHERE room = $1 AND who = current_setting('request.jwt.claims', true)::jsonb ->> 'sub' AND level @> '{read}'); END$$;
ALTER TABLE doc ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON doc USING (is_member(room));
-- query
SELECT id FROM doc
-- step any
CREATE FUNCTION never(text[], text[]) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT false';
CREATE OPERATOR @> (LEFTARG = text[], RIGHTARG = text[], FUNCTION = never);
ANALYZE member; UPDATE member SET room = 3 - room;
-- step any
UPDATE doc SET room = 3;

-- case: printed-casts-of-a-view-swap users
CREATE TYPE level AS ENUM ('open', 'secret'); CREATE TYPE kind AS ENUM ('note', 'memo');
CREATE TABLE doc (id int PRIMARY KEY, level level, kind kind); INSERT INTO doc VALUES (1, 'open', 'note');
CREATE FUNCTION masked(anyenum) RETURNS text LANGUAGE sql IMMUTABLE AS $$SELECT 'hidden'$$;
CREATE CAST (level AS text) WITH FUNCTION masked(anyenum);
CREATE VIEW shown AS SELECT id, level::text, kind::text FROM doc;
DROP CAST (level AS text); CREATE CAST (kind AS text) WITH FUNCTION masked(anyenum);
-- query
TABLE shown
-- step
INSERT INTO doc VALUES (2, 'secret', 'memo');

-- case: planners-maximum-meets-a-users-order-of-an-enum users
CREATE TYPE level AS ENUM ('low', 'middle', 'high');
CREATE TABLE doc (id int PRIMARY KEY, level level); INSERT INTO doc VALUES (1, 'middle');
CREATE FUNCTION by_name(level, level) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT $1::text > $2::text';
CREATE OPERATOR > (LEFTARG = level, RIGHTARG = level, FUNCTION = by_name);
-- query
SELECT max(level) FROM doc
-- step
INSERT INTO doc VALUES (2, 'high');

-- case: schemas-swap-under-a-view users
CREATE SCHEMA blue; CREATE SCHEMA green; CREATE TABLE blue.doc (id int PRIMARY KEY, body text); CREATE TABLE green.doc (LIKE blue.doc);
GRANT USAGE ON SCHEMA blue, green TO app_user; GRANT SELECT ON blue.doc, green.doc TO app_user;
INSERT INTO green.doc VALUES (2, 'secret');
CREATE VIEW shown AS TABLE blue.doc;
-- query
TABLE shown
-- step
INSERT INTO blue.doc VALUES (1, 'open');
-- step
INSERT INTO blue.doc VALUES (2, 'open'); ALTER SCHEMA blue RENAME TO retired; ALTER SCHEMA green RENAME TO blue;

-- case: schemas-swap-under-a-policy users
CREATE SCHEMA blue; CREATE SCHEMA green; CREATE TABLE blue.member (who text, room int); CREATE TABLE green.member (LIKE blue.member);
GRANT USAGE ON SCHEMA blue, green TO app_user; GRANT SELECT ON blue.member, green.member TO app_user;
INSERT INTO blue.member VALUES ('ann', 1); INSERT INTO green.member VALUES ('ann', 2);
CREATE TABLE doc (id int PRIMARY KEY, room int, price int); ALTER TABLE doc ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON doc USING (EXISTS (SELECT FROM blue.member m WHERE m.room = doc.room OR who = 'everyone'));
-- query
SELECT sum(price) FROM doc
-- step
INSERT INTO doc VALUES (1, 1, 1);
-- step
ALTER SCHEMA blue RENAME TO retired; ALTER SCHEMA green RENAME TO blue; INSERT INTO doc VALUES (2, 1, 1), (3, 2, 777);

-- case: overload-comes-by-a-rename users
CREATE TABLE doc (id int PRIMARY KEY, secret text);
CREATE VIEW shown AS SELECT id, num_nulls(secret)::text AS missing FROM doc;
CREATE FUNCTION same(text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT $1';
-- query
TABLE shown
-- step
INSERT INTO doc VALUES (1, 'first');
-- step
ALTER FUNCTION same RENAME TO num_nulls; ANALYZE doc; INSERT INTO doc VALUES (2, 'second');

-- case: operator-comes-by-a-move users
CREATE TABLE doc (id int PRIMARY KEY, tags text[]);
CREATE VIEW shown AS SELECT id FROM doc WHERE tags @> '{open}';
CREATE SCHEMA staging; CREATE FUNCTION anything(text[], text[]) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT true';
CREATE OPERATOR staging.@> (LEFTARG = text[], RIGHTARG = text[], FUNCTION = anything);
-- query
TABLE shown
-- step
INSERT INTO doc VALUES (1, '{open}');
-- step
ALTER OPERATOR staging.@> (text[], text[]) SET SCHEMA public; INSERT INTO doc VALUES (2, '{open}'), (3, '{secret}');

-- case: policy-comes-to-take-empty-text-as-null users
CREATE TABLE note (id int PRIMARY KEY, owner text); INSERT INTO note VALUES (1, 'ann'), (2, 'bob');
ALTER TABLE note ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON note USING (true);
-- query
SELECT id FROM note
-- step any
ALTER POLICY own ON note USING (owner = nullif(current_setting('request.jwt.claims', true)::jsonb ->> 'sub', ''));

-- case: policy-reads-an-owners-view-of-hidden-rows users
CREATE TABLE profile (who text PRIMARY KEY, org int); INSERT INTO profile VALUES ('ann', 1), ('bob', 2);
ALTER TABLE profile ENABLE ROW LEVEL SECURITY;
CREATE TABLE org (id int PRIMARY KEY); INSERT INTO org VALUES (1), (2);
CREATE VIEW my_org AS SELECT id FROM org
  WHERE id = (SELECT org FROM profile WHERE who = current_setting('request.jwt.claims', true)::jsonb ->> 'sub');
CREATE TABLE task (id int PRIMARY KEY, org int); INSERT INTO task VALUES (1, 1), (2, 2);
ALTER TABLE task ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON task USING (org IN (SELECT id FROM my_org));
-- query
SELECT id FROM task
-- step
UPDATE task SET org = 3 - org;
-- step
INSERT INTO task VALUES (3, 1), (4, 2);
