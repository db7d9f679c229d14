package explain

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/mainstay/mainstay/internal/schema"
)

// Cache is a call's @cache.
type Cache struct {
	TTL                  Duration `json:"ttlMs"`
	StaleWhileRevalidate Duration `json:"staleWhileRevalidateMs"`
	StaleIfError         Duration `json:"staleIfErrorMs"`
	// Tags is jq, or "" for an answer that its caller's writes expire.
	Tags string `json:"tags"`
}

// cacheOf returns nil for a call that does not use the cache.
func cacheOf(field *schema.Field, beneathMutation bool) *Cache {
	rule := field.Cache
	if rule == nil || beneathMutation {
		return nil
	}
	return &Cache{Duration(rule.TTL), Duration(rule.StaleWhileRevalidate), Duration(rule.StaleIfError), rule.Tags.String()}
}

// answers says when the call is a hit, stale or a miss.
func (c *Cache) answers() string {
	var phases []string
	if c.TTL > 0 {
		phases = append(phases, fmt.Sprint("hit for ", c.TTL))
	}
	if c.StaleWhileRevalidate > 0 {
		phases = append(phases, fmt.Sprint("stale for ", c.StaleWhileRevalidate, " while it is refreshed"))
	}
	text := strings.Join(append(phases, "a miss"), ", then ")
	if phases == nil {
		text = "always a miss, shared while in flight"
	}
	if c.StaleIfError > 0 {
		text += fmt.Sprint("; stale for ", c.StaleIfError, " in an outage")
	}
	return text
}

func (r *Report) writeCache(w *tabwriter.Writer) {
	var lines []string
	for _, call := range r.Calls {
		switch c := call.Cache; {
		case call.Invalidates != "":
			lines = append(lines, fmt.Sprintf("%s\texpires the tags %s", call.Path, oneLine(call.Invalidates)))
		case c == nil:
		case c.Tags != "":
			lines = append(lines, fmt.Sprintf("%s\t%s; invalidated by the tags %s", call.Path, c.answers(), oneLine(c.Tags)))
		case c.TTL+c.StaleWhileRevalidate > 0:
			lines = append(lines, fmt.Sprintf("%s\t%s; invalidated by its caller's writes", call.Path, c.answers()))
		default:
			lines = append(lines, call.Path+"\t"+c.answers())
		}
	}
	if lines != nil {
		fmt.Fprintf(w, "\nCache:\n  %s\n", strings.Join(lines, "\n  "))
	}
}

func oneLine(jq string) string { return strings.Join(strings.Fields(jq), " ") }
