package credential

import (
	"slices"
	"strings"
)

var (
	// A session cookie's name ends in one of these, as do connect.sid, JSESSIONID and _shop_session.
	sessionEndings = []string{"auth", "jwt", "sess", "session", "session-id", "session_id", "sessionid", "sid", "token"}
	// trackers are set by analytics and load balancers, and change from one request to
	// the next. A name that ends in an underscore stands for all that start with it.
	trackers = []string{
		"__cf_bm", "__hssc", "__hstc", "_cfuvid", "_clck", "_clsk", "_dd_s", "_fbp", "_ga", "_ga_", "_gat", "_gat_", "_gcl_", "_gid",
		"_hjsession_", "_hjsessionuser_", "awsalb", "awsalbcors", "awsalbtg", "awsalbtgcors", "optanonconsent",
	}
)

// KindOfCookie classifies one cookie of a Cookie header that is passed on whole.
// declared names the cookies that a service is forwarded, which are [Proof].
func KindOfCookie(name string, declared []string) Kind {
	lower := strings.ToLower(name)
	stem := strings.TrimRight(lower, ".0123456789") // a long session is split into name.0, name.1 and so on
	switch {
	case slices.Contains(declared, name),
		slices.ContainsFunc(sessionEndings, func(ending string) bool { return strings.HasSuffix(stem, ending) }):
		return Proof
	case slices.ContainsFunc(trackers, func(listed string) bool {
		return lower == listed || strings.HasSuffix(listed, "_") && strings.HasPrefix(lower, listed)
	}):
		return Tracing
	}
	return Unknown
}
