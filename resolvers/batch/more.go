package batch

import (
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
)

// sign is what a member of a reply says about further pages.
type sign uint8

const (
	_          sign = iota
	moreIfTrue      // as in has_more
	moreIfFalse
	nextPage  // a link, a cursor or a number, which is empty on the last page
	pageCount // of all pages
	rowCount  // of all pages
	// bareTotal counts rows only among other signs of paging, since it may also be a price.
	bareTotal
	pageSize
	// pagingObject holds more of these, and envelope may.
	pagingObject
	envelope
)

// signs is keyed by names in lower case, without "_" and "-".
var signs = func() map[string]sign {
	all := map[string]sign{}
	for meaning, names := range map[sign]string{
		moreIfTrue:  "hasmore hasmoreresults hasmorepages hasmoreitems hasnext hasnextpage more moreresults istruncated truncated",
		moreIfFalse: "last islast lastpage islastpage",
		nextPage: "next nextpage nextpagetoken nextpagecursor nextpageurl nextpageuri nextcursor nexttoken nexturl nextlink nextoffset " +
			"nextmarker nextrecordsurl @odata.nextlink continuationtoken nextcontinuationtoken continue lastevaluatedkey",
		pageCount:    "totalpages pagecount",
		rowCount:     "totalcount totalelements totalentries totalitems totalrecords totalresults totalsize @odata.count",
		bareTotal:    "total",
		pageSize:     "limit offset skip perpage pagesize maxresults",
		pagingObject: "page pages paging pagination pageinfo cursor cursors",
		envelope:     "meta metadata responsemetadata links info",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = meaning
		}
	}
	return all
}()

var separators = strings.NewReplacer("_", "", "-", "")

// paging is what a reply's body says about further pages.
type paging struct {
	// rows is the number of rows in the reply, or -1 when `select` may have dropped some.
	rows int
	// more names a member that says that there are more, and complete is set when one says outright that there are not.
	more     string
	complete bool
}

// saysThereIsMore returns the name of a member by which a reply's body says that it is
// only the first page, or "". It looks beside the rows that selector picks, and above them.
func saysThereIsMore(body, rows value.Value, selector *expr.Expr) string {
	p := paging{rows: -1}
	if _, _, plain := selector.Path(); plain {
		p.rows = rows.Len()
	}
	path, _ := selector.Picks()
	p.read(body, false)
	for _, name := range path {
		body = body.Get(name)
		p.read(body, false)
	}
	if p.complete { // some services hand out a cursor even with the last page
		return ""
	}
	return p.more
}

// read notes the signs in an object. aboutPages is set when the object's own name says that it describes pages.
func (p *paging) read(object value.Value, aboutPages bool) {
	var total float64
	for name, v := range object.Members() {
		meaning := signs[separators.Replace(strings.ToLower(name))]
		number, _ := v.Float()
		var more bool
		switch meaning {
		case moreIfTrue, moreIfFalse:
			if v.Kind() == value.Bool {
				more = v.Truthy() == (meaning == moreIfTrue)
				p.complete = p.complete || !more
			} else {
				more = strings.HasSuffix(strings.ToLower(name), "page") && number > 1 // last_page may be a number too
			}
		case nextPage:
			more = v.Truthy() && !slices.Contains([]string{"", "0", "-1", "{}", "[]"}, v.Text())
		case pageCount:
			more = number > 1
		case rowCount:
			more = p.rows >= 0 && number > float64(p.rows)
		case bareTotal:
			total = number
		case pageSize:
			aboutPages = true
		case pagingObject, envelope:
			aboutPages = aboutPages || meaning == pagingObject && v.Kind() == value.Number
			p.read(v, meaning == pagingObject)
		}
		if more {
			p.more = name
		}
	}
	if aboutPages && p.rows >= 0 && total > float64(p.rows) {
		p.more = "total"
	}
}
