package effects

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pgreactive/pgreactive/engine/sqltext"
)

// readSetting returns the claims, if the setting holds them. A name that is computed is empty.
func (w *walk) readSetting(name string, required bool, in scope) flow {
	if in.storedIn != "" {
		return nil
	}
	w.readIdentity(in)
	name = strings.ToLower(name)
	w.noteIfOverridden(name, in)
	switch name {
	case "":
		w.answer.AnySetting = true
		w.answer.AnyMayBeUndefined = w.answer.AnyMayBeUndefined || required || !in.emptyIsNull
		w.unseen(in, "reads a setting whose name it computes; write the name as a constant")
	case "role", "is_superuser":
		w.readRole(in)
	case "session_authorization":
		w.readLogin(in)
	default:
		w.noteSetting(name, required, in)
		if !strings.Contains(name, ".") && !sharedSettings[name] {
			w.readConnection(in)
		}
	}
	if name == ClaimsSetting {
		return allClaims
	}
	return nil
}

// sharedSettings are the built-in ones that a user's own session would have as the service's does. The others, such as
// application_name and transaction_read_only, tell of the service's connection.
var sharedSettings = sqltext.NameSet(`timezone search_path default_text_search_config lc_collate lc_ctype lc_monetary lc_numeric lc_time
	server_version server_version_num server_encoding cluster_name`)

func (w *walk) noteSetting(name string, required bool, in scope) {
	setting := w.setting(name)
	setting.Named = true
	if in.function == nil || in.function.Sets[name] == "" {
		setting.Required = setting.Required || required
		setting.TellsEmptyFromNull = setting.TellsEmptyFromNull || !in.emptyIsNull
		setting.PolicyOf = cmp.Or(setting.PolicyOf, in.policyOf)
	}
}

// noteImplicitSetting notes a setting that a function in C goes by, as text search does by its default configuration.
func (w *walk) noteImplicitSetting(name string, in scope) {
	if in.storedIn == "" {
		w.readState(in)
		w.noteIfOverridden(name, in)
		w.setting(name)
	}
}

func (w *walk) setting(name string) *Setting {
	setting := w.answer.Setting(name)
	if setting == nil {
		setting = &Setting{Name: name}
		w.answer.Settings = append(w.answer.Settings, setting)
	}
	return setting
}

// readRole notes a read of the current role, which is fixed for a query and differs between queries.
func (w *walk) readRole(in scope) {
	w.answer.ReadsRole = true
	w.rest(RoleClass.Of(in.user))
	w.readIdentity(in)
	if in.user == in.policyUser && in.user != w.root.Role {
		w.bypassByPolicy(in, "judges the owner of a function in place of the query's role; use SECURITY INVOKER")
	}
}

// readLogin notes a read of the session's user, which is the service's whatever role the query has.
func (w *walk) readLogin(in scope) {
	w.answer.ReadsRole = true
	w.readIdentity(in)
	if w.root.Impersonates && in.storedIn == "" {
		addOnce(&w.answer.Bypasses, in.subject()+" judges the service's login in place of the query's role; use current_user")
	}
}

// readConnection notes a read of the session's connection, which is the service's too.
func (w *walk) readConnection(in scope) {
	w.answer.ReadsRole = true
	w.bypassByPolicy(in, "judges the service's connection in place of the user's; go by the claims")
}

func (w *walk) bypassByPolicy(in scope, fault string) {
	if in.policyOf != "" {
		addOnce(&w.answer.Bypasses, fmt.Sprintf("a policy of %s %s", in.policyOf, fault))
	}
}

// readIdentity is readState for what differs between callers.
func (w *walk) readIdentity(in scope) {
	w.readState(in)
	w.forbidKeptValue(in)
}
