package effects

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgreactive/pgreactive/engine/sqltext"
)

// The lists in this file are of functions that PostgreSQL itself made, which their OIDs show. They
// sort those that it does not declare immutable. One that is in no list may read anything.
var (
	// repeatable functions depend only on the time zone, on output settings or on a type's definition.
	repeatable = sqltext.NameSet(`
		anytextcat textanycat array_to_json array_to_string concat concat_ws format length convert convert_from convert_to
		quote_literal quote_nullable to_char to_date to_number to_timestamp money numeric xml xml_is_well_formed
		date time timetz timestamp timestamptz timezone date_add date_subtract date_part date_trunc extract
		make_timestamptz overlaps in_range generate_series interval_pl_timestamptz
		enum_first enum_last enum_range pg_typeof pg_collation_for row_to_json to_json to_jsonb
		current_database getdatabaseencoding json_to_record json_to_recordset jsonb_to_record jsonb_to_recordset`)
	repeatableFamilies = regexp.MustCompile(`^((date|timestamp|timestamptz)_(eq|ne|lt|le|gt|ge|cmp|pl|mi)_\w+|jsonb?_(agg|object_agg|build)\w*)$`)

	nows   = sqltext.NameSet("now transaction_timestamp statement_timestamp")
	clocks = sqltext.NameSet("clock_timestamp timeofday age")
	roles  = sqltext.NameSet("current_user getpgusername")
	logins = sqltext.NameSet("session_user system_user")
	// connections tell of the service's own, whoever the query runs for.
	connections = sqltext.NameSet("pg_backend_pid pg_client_encoding inet_client_addr inet_client_port inet_server_addr inet_server_port")
	// privileges test those of the current role, unless they are given another.
	privileges = regexp.MustCompile(`^(has_\w+_privilege|pg_has_role|row_security_active|current_schemas?)$`)
	// populators read JSON text as the fields of a row.
	populators = regexp.MustCompile(`^jsonb?_populate_record`)
	// textSearch functions take a configuration, or use the default one. Some are declared immutable all the same.
	textSearch = sqltext.NameSet(`to_tsvector to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery ts_headline ts_match_tt ts_match_tq
		json_to_tsvector jsonb_to_tsvector get_current_ts_config ts_lexize ts_debug ts_parse ts_token_type`)

	// changing functions can give another answer at any time, but no row of a table.
	changing = sqltext.NameSet(`
		random random_normal array_sample array_shuffle gen_random_uuid uuidv4 uuidv7 version current_schema current_schemas
		pg_sleep pg_sleep_for pg_sleep_until pg_backend_pid pg_postmaster_start_time pg_conf_load_time pg_is_in_recovery
		pg_client_encoding pg_encoding_to_char pg_column_size pg_has_role row_security_active pg_input_is_valid
		inet_client_addr inet_client_port inet_server_addr inet_server_port mxid_age pg_xact_commit_timestamp
		format_type obj_description col_description shobj_description aclexplode regclass
		pg_relation_size pg_total_relation_size pg_table_size pg_indexes_size pg_database_size`)
	changingFamilies = regexp.MustCompile(`^(has_\w+_privilege|to_reg\w+|pg_get_\w*(def|expr|userbyid)|pg_\w+_is_visible|` +
		`pg_(try_)?advisory_\w+|txid_\w+|pg_current_(xact_id\w*|snapshot)|jsonb_path_\w+_tz)$`)
)

// callBuiltIn returns the claims that a call may give back.
func (w *walk) callBuiltIn(f *Function, site callSite, in scope) flow {
	switch name := f.Name; {
	case name == "current_setting":
		return w.readSetting(site.literal, site.arguments == 1, in)
	case textSearch[name]:
		w.searchText(!f.Immutable, in)
	case takesTodaysOffset(f):
		w.readClock(in, "gives a time of day a zone, whose offset depends on the date")
	case f.Immutable:
	case repeatable[name], repeatableFamilies.MatchString(name):
		w.noteIfOverridden("timezone", in)
	case nows[name]:
		w.readNow(in, "calls "+name+"()")
	case clocks[name]:
		w.readClock(in, "calls "+name+"()")
	case roles[name]:
		w.readRole(in)
	case logins[name]:
		w.readLogin(in)
	case populators.MatchString(name):
		w.parseText([]uint32{cmp.Or(site.result, f.Result)}, in)
	case changing[name], changingFamilies.MatchString(name):
		if privileges.MatchString(name) {
			w.readRole(in)
		}
		if strings.HasPrefix(name, "current_schema") {
			w.noteIfOverridden("search_path", in)
		}
		if connections[name] {
			w.readConnection(in)
		}
		w.unseen(in, "calls "+name+"(), which can give another answer without any write")
	default:
		w.unknown("%s calls %s(), which can read what the query does not name; leave it out", in.subject(), name)
	}
	return nil
}

func takesTodaysOffset(f *Function) bool {
	return f.Result == pgtype.TimetzOID && (slices.Equal(f.Inputs, []uint32{pgtype.TimeOID}) && f.Name == "timetz" ||
		f.Name == "timezone" && !slices.Contains(f.Inputs, pgtype.IntervalOID))
}

func (w *walk) searchText(byDefault bool, in scope) {
	w.rest(TextSearchClass.Of(0))
	if byDefault {
		w.noteImplicitSetting("default_text_search_config", in)
	}
}

// tablelessLibraries come with PostgreSQL, and have functions that are not immutable but read no table.
var tablelessLibraries = sqltext.NameSet("pgcrypto uuid-ossp hstore citext ltree")

var trigramSettings = []string{"pg_trgm.similarity_threshold", "pg_trgm.word_similarity_threshold", "pg_trgm.strict_word_similarity_threshold"}

// callCompiled notes a call of a user's function in C. Only a superuser can make one, so its declaration is believed.
func (w *walk) callCompiled(f *Function, in scope) {
	switch library := path.Base(f.Library); {
	case f.Immutable:
	case library == "unaccent":
		w.searchText(false, in)
	case library == "pg_trgm" && f.Name != "set_limit":
		for _, name := range trigramSettings {
			w.noteImplicitSetting(name, in)
		}
	case tablelessLibraries[library]:
		w.unseen(in, "calls "+f.String()+", which can give another answer without any write")
	default:
		w.unknown("%s is in C and is not declared IMMUTABLE, so it may read any table; leave it out", f)
	}
}
