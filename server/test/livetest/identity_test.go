package livetest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
	"github.com/pgreactive/pgreactive/server/test/testkit"
)

type claims = map[string]any

// securedNotes serves a table with a policy, and returns a role that may select from it.
func securedNotes(t *testing.T, setup, policy string) (*testkit.Database, *testkit.Server, string) {
	t.Parallel()
	db := testkit.NewDatabase(t)
	role := db.NewRole()
	db.Exec(setup + `; CREATE TABLE note (id int PRIMARY KEY, owner text); INSERT INTO note VALUES (1, 'ann'), (2, 'bob');
		GRANT SELECT ON note TO ` + role + `; ALTER TABLE note ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON note USING (` + policy + `)`)
	return db, testkit.Serve(t, db, testkit.WithTokens, quickPolls), role
}

func wantRows(t *testing.T, live *testkit.Stream, rows ...string) {
	t.Helper()
	if difference := testkit.Diff(live.Rows, rows, false); difference != "" {
		t.Error(difference)
	}
}

func wantRefusal(t *testing.T, running *testkit.Server, request *pb.SubscribeRequest, reason, says string) {
	t.Helper()
	_, err := running.Subscribe(testkit.Context(t), request)
	if wantReason(t, err, reason); !strings.Contains(err.Error(), says) {
		t.Errorf("the refusal is %q, which lacks %q", err, says)
	}
}

const supabaseHelpers = `CREATE FUNCTION jwt() RETURNS jsonb LANGUAGE sql STABLE AS $$
	SELECT coalesce(nullif(current_setting('request.jwt.claim', true), ''), nullif(current_setting('request.jwt.claims', true), ''))::jsonb$$;
	CREATE FUNCTION name_of() RETURNS text LANGUAGE plpgsql STABLE AS $$BEGIN RETURN (SELECT jwt()) -> 'app' ->> 'name'; END$$;
	CREATE FUNCTION claim(key text) RETURNS text LANGUAGE sql STABLE RETURN jwt() -> 'app' ->> key`

func TestCallersShareAResultWhenTheClaimsThatAreReadAreEqual(t *testing.T) {
	for policy, shares := range map[string]bool{
		"owner = (SELECT jwt()) -> 'app' ->> 'name'":                              true,
		"owner = jwt() #>> '{app,name}'":                                          true,
		"owner = jsonb_extract_path_text(jwt(), 'app', 'name')":                   true,
		"owner = name_of()":                                                       true,
		"owner = claim('name')":                                                   false,
		"jwt() @> jsonb_build_object('app', json_object('{name}', ARRAY[owner]))": false,
	} {
		t.Run(policy, func(t *testing.T) {
			_, running, role := securedNotes(t, supabaseHelpers, policy)
			running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT id FROM note", Public: true, Role: role})
			first := running.As(claims{"sub": "1", "jti": "a", "app": claims{"name": "ann", "visit": 1}}).Follow("q")
			second := running.As(claims{"sub": "2", "jti": "b", "app": claims{"name": "ann", "visit": 2}}).Follow("q")
			wantRows(t, first, "1")
			wantRows(t, second, "1")
			wantRows(t, running.As(claims{"sub": "1", "app": claims{"name": "bob"}}).Follow("q"), "2")
			if (first.Gen == second.Gen) != shares {
				t.Errorf("the gens are %d and %d", first.Gen, second.Gen)
			}
		})
	}
}

func TestAQueryIsGivenOnlyTheClaimsThatItsDefinitionNames(t *testing.T) {
	_, running, role := securedNotes(t, "", "true")
	request := &pb.SubscribeRequest{QueryId: "q", Query: "SELECT current_setting('request.jwt.claims')", Public: true, Claims: []string{"sub", "/app/name", "absent"}}
	wantRefusal(t, running, request, "INVALID_REQUEST", "set role")
	request.Role = role
	running.Define(request)
	user := running.As(claims{"sub": "ann", "jti": "a", "app": claims{"name": "x", "visit": 1}})
	wantRows(t, user.Follow("q"), fmt.Sprintf("%q", `{"app":{"name":"x"},"sub":"ann"}`))
}

func TestSettingsAreFilledFromClaims(t *testing.T) {
	db, running, role := securedNotes(t, "", "owner = current_setting('App.Tenant') OR current_setting('app.all', true) = 'on'")
	request := &pb.SubscribeRequest{QueryId: "q", Query: "SELECT id FROM note", Public: true, Role: role}
	wantRefusal(t, running, request, "INVALID_QUERY", `"settings": {"app.tenant"`)
	for _, name := range []string{"role", "request.jwt.claims", "app.'"} {
		request.Settings = map[string]string{name: "sub"}
		wantRefusal(t, running, request, "INVALID_REQUEST", name)
	}
	request.Settings = map[string]string{"app.tenant": "/org/id", "app.all": ""}
	if strategy := running.Define(request).GetStrategy(); strategy != pb.Strategy_STRATEGY_INCREMENTAL {
		t.Errorf("the strategy is %v", strategy)
	}
	running.Define(&pb.SubscribeRequest{QueryId: "other", Query: "SELECT count(*), nullif(current_setting('app.tenant', true), '') FROM note"})
	follow := func(sub, tenant string) *testkit.Stream {
		return running.As(claims{"sub": sub, "org": claims{"id": tenant}}).Follow("q")
	}
	ann, colleague, bob, other := follow("1", "ann"), follow("2", "ann"), follow("3", "bob"), running.Follow("other")
	db.Exec("INSERT INTO note VALUES (3, 'ann'), (4, 'bob')")
	for live, rows := range map[*testkit.Stream][]string{ann: {"1", "3"}, bob: {"2", "4"}, other: {"4, NULL"}} {
		live.Sync()
		wantRows(t, live, rows...)
	}
	if ann.Gen != colleague.Gen {
		t.Error("callers of one tenant do not share a result")
	}
	wantReason(t, running.As(claims{"sub": "4"}).Open("q").End(), "CLAIM_MISSING")
}

func TestAForgottenRoleIsRefused(t *testing.T) {
	t.Parallel()
	db := testkit.NewDatabase(t)
	service, role := db.NewRole(), db.NewRole()
	db.Exec(fmt.Sprintf(`CREATE TABLE note (owner text); CREATE TABLE memo (owner text);
		ALTER TABLE note ENABLE ROW LEVEL SECURITY; ALTER TABLE memo ENABLE ROW LEVEL SECURITY;
		CREATE POLICY own ON note USING (owner = current_setting('request.jwt.claims', true)::jsonb ->> 'sub');
		CREATE POLICY all_users ON memo TO %[3]s USING (true);
		GRANT CREATE ON DATABASE %[1]s TO %[2]s; GRANT SELECT, TRIGGER ON note, memo TO %[2]s`, db.Name, service, role))
	running := testkit.Serve(t, db, db.ConnectAs(service))
	wantRefusal(t, running, &pb.SubscribeRequest{QueryId: "q", Query: "TABLE note"}, "INVALID_QUERY", "set role")
	wantRefusal(t, running, &pb.SubscribeRequest{QueryId: "q", Query: "TABLE memo"}, "INVALID_QUERY", "set role")
}

func TestARolesOwnSearchPathApplies(t *testing.T) {
	db, running, role := securedNotes(t, "CREATE SCHEMA extensions; CREATE EXTENSION citext SCHEMA extensions", "true")
	db.Exec(`CREATE TABLE person (id int PRIMARY KEY, mail extensions.citext); INSERT INTO person VALUES (1, 'ANN');
		GRANT SELECT ON person TO ` + role + `; GRANT USAGE ON SCHEMA extensions TO ` + role)
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT id FROM person WHERE mail = 'ann'", Public: true, Role: role})
	live := running.As(claims{"sub": "ann"}).Follow("q")
	wantRows(t, live)
	db.Exec("ALTER ROLE " + role + " SET search_path = public, extensions")
	live.Until(func() bool { return len(live.Rows) == 1 })
	db.Exec("INSERT INTO person VALUES (2, 'Ann')")
	live.Until(func() bool { return len(live.Rows) == 2 })
}

func TestNamesResolveAsTheQuerysRoleFindsThem(t *testing.T) {
	db, running, role := securedNotes(t, "CREATE SCHEMA closed; CREATE TABLE closed.note (id int); CREATE TABLE closed.memo (id int)", "true")
	db.Exec("ALTER ROLE " + role + " SET search_path = closed, public")
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT id FROM note", Role: role})
	live := running.Follow("q")
	db.Exec("INSERT INTO note VALUES (3)")
	live.Until(func() bool { return len(live.Rows) == 3 })
	wantRefusal(t, running, &pb.SubscribeRequest{QueryId: "memo", Query: "TABLE memo", Role: role}, "MISSING_PRIVILEGE", "GRANT USAGE ON SCHEMA closed")
}

func TestARolesOwnSettingComesBeforeTheDatabases(t *testing.T) {
	db, running, role := securedNotes(t, "", "owner = current_setting('app.shown')")
	db.Exec("ALTER DATABASE " + db.Name + " SET app.shown = ann; ALTER ROLE " + role + " SET app.shown = bob")
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT id FROM note", Role: role})
	wantRows(t, running.Follow("q"), "2")
	running.Define(&pb.SubscribeRequest{QueryId: "computed", Query: "SELECT current_setting('app.' || 'shown')", Role: role})
	wantRows(t, running.Follow("computed"), `"bob"`)
}

func TestAChangeOfPolicyLeavesNoWayToOlderRows(t *testing.T) {
	db, running, role := securedNotes(t, "", "owner = coalesce(current_setting('request.jwt.claims')::jsonb ->> 'tenant', owner)")
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT owner FROM note", Public: true, Role: role})
	boss, ann := running.As(claims{"sub": "boss"}).Follow("q"), running.As(claims{"sub": "ann", "tenant": "ann"}).Follow("q")
	before := boss.Gen
	db.Exec("ALTER POLICY own ON note USING (owner = 'ann'); INSERT INTO note VALUES (3, 'ann')")
	if events := fmt.Sprint(ann.Until(func() bool { return len(ann.Rows) == 2 })); strings.Contains(events, "bob") {
		t.Errorf("Ann, who now shares the boss's result, got %s", events)
	}
	if boss.Sync(); boss.Gen == before {
		t.Error("a newcomer could resume from before the change")
	}
}

func TestADomainThatWouldKeepACallersClaimsIsRefused(t *testing.T) {
	_, running, role := securedNotes(t, `CREATE FUNCTION me() RETURNS text LANGUAGE sql IMMUTABLE RETURN current_setting('request.jwt.claims', true)::jsonb ->> 'sub';
		CREATE DOMAIN myself AS text CHECK (VALUE = me())`, "owner::myself IS NOT NULL")
	wantRefusal(t, running, &pb.SubscribeRequest{QueryId: "q", Query: "TABLE note", Role: role}, "INVALID_QUERY", "public.me() is declared IMMUTABLE")
}

func TestAClaimThatAPolicyPicksIsGivenThoughTheListLacksIt(t *testing.T) {
	for _, owner := range []string{"jwt() -> 'app' ->> 'name'", "claim('name')"} {
		t.Run(owner, func(t *testing.T) {
			db, running, role := securedNotes(t, supabaseHelpers, "owner = "+owner+" OR jwt() ->> 'restricted' IS NULL")
			running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT id FROM note", Public: true, Role: role, Claims: []string{"app"}})
			live := running.As(claims{"sub": "1", "app": claims{"name": "ann"}, "restricted": true, "banned": true}).Follow("q")
			wantRows(t, live, "1")
			db.Exec("CREATE POLICY bans ON note AS RESTRICTIVE USING (jwt() ->> 'banned' IS NULL)")
			live.Until(func() bool { return len(live.Rows) == 0 })
		})
	}
}

func TestTheServiceLosingARoleEndsItsStreams(t *testing.T) {
	for name, inherit := range map[string]string{"its own query": "INHERIT", "a query with that role": "NOINHERIT"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := testkit.NewDatabase(t)
			service, readers := db.NewRole(), db.NewRole()
			db.Exec(fmt.Sprintf(`CREATE TABLE t (id int PRIMARY KEY); ALTER ROLE %[2]s %[4]s; GRANT CREATE ON DATABASE %[1]s TO %[2]s; GRANT TRIGGER ON t TO %[2]s;
				GRANT SELECT ON t TO %[3]s; GRANT %[3]s TO %[2]s`, db.Name, service, readers, inherit))
			request := &pb.SubscribeRequest{QueryId: "q", Query: "SELECT id FROM t"}
			if inherit == "NOINHERIT" {
				request.Role = readers
			}
			running := testkit.Serve(t, db, db.ConnectAs(service), quickPolls)
			running.Define(request)
			live := running.Follow("q")
			db.Exec(fmt.Sprintf("REVOKE %s FROM %s", readers, service))
			wantReason(t, live.End(), "MISSING_PRIVILEGE")
		})
	}
}

// A decoder reads each of these as U+FFFD, which is in another user's name.
func TestATokenThatIsNotUnicodeIsNobodyElses(t *testing.T) {
	db, running, role := securedNotes(t, "", ownNote)
	db.Exec(`INSERT INTO note VALUES (3, U&'ann\FFFD'), (4, U&'ann\+01F600'), (5, 'ann\ud800')`)
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT id FROM note", Public: true, Role: role})
	as := func(sub string) *testkit.Client { return running.As(claims{"sub": json.RawMessage(`"` + sub + `"`)}) }
	for sub, id := range map[string]string{"ann\ufffd": "3", `ann\ufffd`: "3", `ann\ud83d\uDE00`: "4", `ann\\ud800`: "5"} {
		wantRows(t, as(sub).Follow("q"), id)
	}
	for _, sub := range []string{`ann\ud800`, `ann\uDC00`, "ann\xff", `ann\ude00\ud83d`, `ann\\\ud800`, `ann\ud83d\\ude00`} {
		if got, err := as(sub).FetchAll("q"); testkit.Reason(err) != "TOKEN_INVALID" {
			t.Errorf("%q got %v (%v)", sub, got, err)
		}
	}
}

func TestAnImmutableHelperKeepsNoCallersOutcomeOfADomainsConstraint(t *testing.T) {
	db, running, role := securedNotes(t, `
		CREATE DOMAIN caller AS text CHECK (VALUE = current_setting('request.jwt.claims', true)::jsonb ->> 'sub');
		CREATE FUNCTION is_caller(who text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
		AS 'BEGIN PERFORM who::public.caller; RETURN true; EXCEPTION WHEN check_violation THEN RETURN false; END'`, "is_caller('ann')")
	const query = "SELECT id, owner FROM note"
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: query, Public: true, Role: role})
	for _, user := range []string{"ann", "bob"} {
		live := running.As(claims{"sub": user}).Follow("q")
		for range 4 {
			db.Exec("INSERT INTO note SELECT max(id) + 1, 'ann' FROM note")
			live.Sync()
		}
		live.Expect(newSession(t, db), testkit.Query{SQL: query, Role: role, Claims: claims{"sub": user}})
	}
}

func TestNoRowIsSentAfterADatabasesSettingHasClosedAPolicy(t *testing.T) {
	const set = "DO $$BEGIN EXECUTE format('ALTER DATABASE %%I SET app.open = %s', current_database()); END$$"
	db, running, role := securedNotes(t, fmt.Sprintf(set, "yes"), "current_setting('app.open') = 'yes'")
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT owner FROM note", Public: true, Role: role})
	live := running.As(claims{"sub": "ann"}).Follow("q")
	db.Exec("INSERT INTO note VALUES (3, 'open')")
	live.Sync()
	db.Exec(fmt.Sprintf(set, "no"))
	db.Exec("INSERT INTO note VALUES (4, 'classified')")
	for len(live.Rows) > 0 {
		if event := fmt.Sprint(live.Next()); strings.Contains(event, "classified") {
			t.Fatalf("the user got %s", event)
		}
	}
}
