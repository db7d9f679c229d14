package mock

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/value"
)

// leaf returns a scalar or an enum value that suits the names of its field and its type.
func (m maker) leaf(def *ast.Definition, at place) value.Value {
	s, name := at.seed.with(strconv.Itoa(at.index)), words(at.name)
	switch {
	case def.Kind == ast.Enum:
		if visible := m.schema.AST.Types[def.Name]; visible != nil {
			def = visible
		}
		values := slices.DeleteFunc(slices.Clone(def.EnumValues), func(v *ast.EnumValueDefinition) bool { return strings.HasSuffix(v.Name, "UNSPECIFIED") })
		if len(values) == 0 {
			values = def.EnumValues
		}
		return value.NewString(values[(at.seed.below(len(values))+at.index)%len(values)].Name)
	case def.Name == "ID":
		return value.NewString(idAt(at))
	case def.Name == "Boolean":
		return value.NewBool(name.has("ok success successful available active enabled") || !name.has("next previous more deleted") && s.below(2) == 0)
	case def.Name == "Int":
		return value.NewInt(int64(integer(name, s)))
	case def.Name == "Float":
		return value.NewFloat(fraction(name, s))
	case def.Name == "String":
		return value.NewString(text(name, words(at.owner), s))
	}
	_, takesText := coerce.Leaf(def).Append(nil, value.NewString("text"))
	switch kind := words(def.Name); {
	case kind.has("int long bigint uint short") || !takesText:
		return value.NewInt(int64(integer(name, s)))
	case kind.has("json object map any struct"):
		return value.NewObject(value.Pair{Name: "label", Value: value.NewString(pick(s, things))})
	case kind.has("decimal money float double"):
		return value.NewFloat(fraction(name, s))
	case def.Name == "Date" || def.Name == "LocalDate":
		return value.NewString(moment(s).Format(time.DateOnly))
	case kind.has("date time datetime timestamp instant"):
		return value.NewString(moment(s).Format(time.RFC3339))
	default:
		return value.NewString(text(append(name, kind...), words(at.owner), s))
	}
}

// name is the words of an identifier, in lower case.
type name []string

var word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

func words(identifier string) name {
	return strings.Fields(strings.ToLower(strings.Join(word.FindAllString(identifier, -1), " ")))
}

// has reports whether the name has one of the words in a list, or its plural.
func (n name) has(list string) bool {
	for candidate := range strings.FieldsSeq(list) {
		if slices.Contains(n, candidate) || slices.Contains(n, candidate+"s") {
			return true
		}
	}
	return false
}

func integer(n name, s seed) int {
	switch {
	case n.has("star rating"):
		return 1 + s.below(5)
	case n.has("year"):
		return 1990 + s.below(36)
	case n.has("cent price amount cost"):
		return 99 + 100*s.below(120)
	case n.has("day night quantity"):
		return 1 + s.below(7)
	case n.has("age"):
		return 18 + s.below(60)
	}
	return 1 + s.below(100)
}

func fraction(n name, s seed) float64 {
	switch {
	case n.has("star rating score"):
		return float64(25+s.below(26)) / 10
	case n.has("lat latitude lng lon longitude"):
		return float64(s.below(1_200_000)-600_000) / 10_000
	case n.has("rate ratio share progress"):
		return float64(s.below(100)) / 100
	}
	return float64(99+100*s.below(120)) / 100
}

func text(n, owner name, s seed) string {
	given, family := pick(s, givenNames), pick(s.with("family"), familyNames)
	title := pick(s, qualities) + " " + pick(s.with("thing"), things)
	switch isPerson := owner.has("user customer author person member account guest owner employee viewer profile"); {
	case n.has("email"):
		return strings.ToLower(given+"."+family) + "@example.com"
	case n.has("image avatar photo picture thumbnail logo icon"): // a picture that needs no network
		return fmt.Sprintf("data:image/svg+xml,%%3Csvg%%20xmlns='http://www.w3.org/2000/svg'%%20viewBox='0%%200%%201%%201'%%3E"+
			"%%3Crect%%20width='1'%%20height='1'%%20fill='hsl(%d,40%%25,70%%25)'/%%3E%%3C/svg%%3E", s.below(360))
	case n.has("url uri link href website"):
		return "https://example.com/" + slug(title)
	case n.has("uuid guid"):
		return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", uint32(s), uint16(s>>32), uint16(s>>48)>>4, s.below(1<<12), uint64(s.with("node"))>>16)
	case n.has("at timestamp time"):
		return moment(s).Format(time.RFC3339)
	case n.has("date birthday"):
		return moment(s).Format(time.DateOnly)
	case n.has("currency"):
		return pick(s, "USD EUR GBP")
	case n.has("id code sku upc number reference cursor token"):
		return strconv.Itoa(100_000 + s.below(900_000))
	case n.has("phone"):
		return fmt.Sprintf("+1 202 555 01%02d", s.below(100))
	case n.has("color colour"):
		return fmt.Sprintf("#%06x", s.below(1<<24))
	case n.has("city"):
		return pick(s, "Lisbon Oslo Kyoto Nairobi Quito Perth")
	case n.has("country"):
		return pick(s, "Portugal Norway Japan Kenya Ecuador Australia")
	case n.has("address street"):
		return fmt.Sprintf("%d %s Street", 1+s.below(200), family)
	case n.has("login username handle"):
		return strings.ToLower(given + family[:1])
	case n.has("slug"):
		return slug(title)
	case n.has("name") && n.has("first given"):
		return given
	case n.has("surname") || n.has("name") && n.has("last family"):
		return family
	case n.has("author customer") || n.has("name") && isPerson:
		return given + " " + family
	case n.has("description text body summary comment message content bio note review"):
		return fmt.Sprintf("The %s %s.", strings.ToLower(title), remarks[s.with("remark").below(len(remarks))])
	case n.has("tag category kind type status state"):
		return strings.ToLower(pick(s, qualities))
	}
	return title
}

func slug(title string) string { return strings.ReplaceAll(strings.ToLower(title), " ", "-") }

// moment returns a minute of the year 2025.
func moment(s seed) time.Time { return time.Date(2025, 1, 1, 0, s.below(365*24*60), 0, 0, time.UTC) }

func pick(s seed, list string) string {
	all := strings.Fields(list)
	return all[s.below(len(all))]
}

const (
	givenNames  = "Amara Ben Chen Dara Elif Femi Grace Hugo Ines Jonas Kiran Lena Mateo Noor Omar Priya"
	familyNames = "Abbott Berg Costa Diaz Evans Fischer Haddad Ito Jensen Khan Lopez Moreau Novak Okafor Park"
	qualities   = "Amber Classic Coastal Compact Copper Everyday Folding Linen Northern Quiet Rugged Silver Woven"
	things      = "lantern kettle compass journal blanket satchel flask atlas jacket bench telescope basket"
)

var remarks = []string{
	"does just what it should", "arrived sooner than expected", "is lighter than it looks",
	"has held up well after a year of daily use", "takes a little getting used to, but is worth the trouble",
}
