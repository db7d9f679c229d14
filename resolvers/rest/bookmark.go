package rest

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/mainstay/mainstay/resolvers"
)

// A client can write any bookmark into a cursor, so one holds only parameters that say
// where a page begins. Names that some services filter by, such as `since`, are not among them.
var (
	positionParams = strings.Fields("after afterid continuation continuationtoken continue cursor idafter marker maxid next nextcursor " +
		"nextpagetoken nexttoken offset page pageafter pagecursor pageindex pageinfo pageno pagenum pagenumber pageoffset pagetoken " +
		"skip skiptoken startat startindex startingafter")
	sizeParams = strings.Fields("count limit maxresults pagelen pagelimit pagesize perpage size top")
)

// plainName makes one name of pageToken, page_token, page[token] and $PageToken.
func plainName(param string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-.$[]", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, param)
}

// mayBookmark reports whether a parameter says where a page begins, and the URL template leaves it to links.
func (r *Resolver) mayBookmark(param string) bool {
	name := plainName(param)
	return slices.Contains(positionParams, name) &&
		!slices.ContainsFunc(r.source.URL.Params(), func(own string) bool { return plainName(own) == name })
}

// Bookmark implements [resolvers.LinkPager]. A bookmark is the link's position
// parameters, provided that they have changed and that nothing else has.
func (q *request) Bookmark(link string) (bookmark string, ok bool) {
	current, next := queryOf(q.message.Target), queryOf(link)
	position, moved, otherChanged := url.Values{}, false, false
	for param, values := range next {
		switch changed := !slices.Equal(values, current[param]); {
		case q.resolver.mayBookmark(param):
			position[param], moved = values, moved || changed
		case changed && !slices.Contains(sizeParams, plainName(param)):
			otherChanged = true
		}
	}
	ok = moved && !otherChanged && q.resolver.source.Method == http.MethodGet
	if !ok && q.followed { // the first link may only have added the service's defaults
		q.resolver.service.Warn("a cursor cannot name the pages that these links lead to, so each call reads them from the first; "+
			"if a parameter holds the position, put it in the URL, as in since?={$page.token}", "field", q.resolver.field.Coordinate)
	}
	return position.Encode(), ok
}

// Resume implements [resolvers.LinkPager].
func (q *request) Resume(bookmark string) (resolvers.Request, bool) {
	position, err := url.ParseQuery(bookmark)
	if err != nil || len(position) == 0 {
		return nil, false
	}
	for param := range position {
		if !q.resolver.mayBookmark(param) {
			return nil, false
		}
	}
	resumed, separator := *q, "?"
	if strings.Contains(q.message.Target, "?") {
		separator = "&"
	}
	resumed.message.Target += separator + strings.ReplaceAll(position.Encode(), "+", "%20")
	resumed.key = resumed.message.Target + "\n" + q.key
	return &resumed, true
}

func queryOf(link string) url.Values {
	parsed, err := url.Parse(link)
	if err != nil {
		return nil
	}
	return parsed.Query()
}
