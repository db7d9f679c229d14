package expr_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/itchyny/gojq"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
)

const all = ^expr.Inputs(0)

func json(text string) value.Value { return value.FromJSON([]byte(text)) }

func compile(t testing.TB, source string) *expr.Expr {
	t.Helper()
	e, err := expr.Compile(source, all)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e
}

// agree checks an expression against gojq, given all of "." and of $parent.
func agree(t *testing.T, e *expr.Expr, dot, parent value.Value) {
	t.Helper()
	query, _ := gojq.Parse(e.String())
	code, err := gojq.Compile(query, gojq.WithVariables([]string{"$parent"}))
	if err != nil {
		return
	}
	got, err := e.Eval(dot, expr.Env{Parent: parent})
	results := code.Run(dot.Any(), parent.Any())
	want, several := results.Next()
	wantErr, failed := want.(error)
	if several = several && !failed; several {
		_, several = results.Next()
	}
	if several {
		if err == nil {
			t.Errorf("%s on %s gives several values, but got %s", e, dot, got)
		}
	} else if failed && (err == nil || err.Error() != wantErr.Error()) {
		t.Errorf("%s on %s: got %s, %v; want error %v", e, dot, got, err, wantErr)
	} else if !failed && (err != nil || !reflect.DeepEqual(got.Any(), value.FromJQ(want).Any())) {
		t.Errorf("%s on %s: got %s, %v; want %s", e, dot, got, err, value.FromJQ(want))
	}
}

var (
	atoms = []string{
		".", ".a", ".b", ".a.b", ".[0]", ".[-1]", ".a[1].b", `."a"`, `.["b"]`, "$parent", "$parent.a", "1", "1.0", "-1", `"s"`, `"1"`, "null",
		"true", "false", "length", "not", "tostring", "{a}", "{}", "[]", ".[]", ".a?", ".[1:]", "keys", "..", "empty", "{$parent}", "@json",
		"0", "2", "0.1", "2.5", "-0", `""`, `","`, ".c", "add", "tonumber", "floor", "ceil", "round", "ascii_upcase", "ascii_downcase",
	}
	forms = []string{
		"(%s | %s)", "(%s // %s)", "(%s == %s)", "(%s != %s)", "(%s + %s)", "(%s and %s)", "(%s or %s)", "[%s, %s]", "{a: (%s), c: (%s)}",
		`"x\(%s)y\(%s)"`, "if %s then %s end", "if %s then 1 elif %s then .a else .b end", "map(select(%s) | %s)", "(%s | map(%s))",
		"(%s as $x | [$x, %s])", "(try (%s) catch (%s))", "(def f: %s; %s | f)", "(def length: 7; [length, %s, %s])", "(%s | select(%s)).a",
		"reduce (%s) as $x (%s; [., $x])", "(%s | .a = (%s))", "(%s as $parent | %s)", "(%s)[%s]", "[%s | .[] | %s]",
		"(%s - %s)", "(%s * %s)", "(%s / %s)", "(%s %% %s)", "(%s < %s)", "(%s <= %s)", "(%s > %s)", "(%s >= %s)", "[(%s)[] | %s]",
		"[.[] | select(%s) | %s]", "(%s | join(%s))", "(%s | split(%s))", "(%s | ltrimstr(%s))", "(%s | rtrimstr(%s))",
		"(%s | startswith(%s))", "(%s | endswith(%s))", "(%s | contains(%s))",
	}
	documents = []string{
		`null`, `1`, `"text"`, `false`, `[]`, `{}`, `[1,null,{"a":2,"b":[3]}]`, `[{"a":1,"b":"1"},{"a":false,"b":{"a":0}}]`,
		`{"a":{"b":12345678901234567890,"c":1.0},"b":"s"}`, `{"a":[0,{"b":"\u00e9\n","z":1}],"b":null,"c":1}`, `{"a":1,"b":1.0}`,
		`{"a":-7,"b":2.50,"c":-0}`, `{"a":-0.4,"b":1e-7,"c":9007199254740993}`, `{"a":"É,z@[` + "`" + `{,s","b":"007","c":"+1"}`, `[1,2.5,-3.5]`, `["s",null,true,1.0]`,
	}
)

func randomSource(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(4) == 0 {
		return atoms[r.IntN(len(atoms))]
	}
	return fmt.Sprintf(forms[r.IntN(len(forms))], randomSource(r, depth-1), randomSource(r, depth-1))
}

func agreeOnSeed(t *testing.T, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	e := compile(t, randomSource(r, 1+r.IntN(3)))
	for range 4 {
		agree(t, e, json(documents[r.IntN(len(documents))]), json(documents[r.IntN(len(documents))]))
	}
}

// Neither the direct forms nor decoding only what is read may change a result or an error.
func TestAgreesWithGojq(t *testing.T) {
	for seed := range uint64(4000) {
		agreeOnSeed(t, seed)
	}
}

// Random expressions seldom bring a function the one pair of values that it would get wrong.
func TestFunctionsAgreeWithGojq(t *testing.T) {
	values := json(`[null, true, false, 0, -0, -0.0, 1, -1, 2, -7, 1.0, 2.50, -0.4, 0.1, 1e-7, 1e3, 1e21, 1e999, 94906267, 9007199254740991, 9007199254740993,
		"", "s", ",", "É,z@[{,s", "\ud800", "007", "+1", "1.5", "9223372036854775808", [], [1.0], [1, 2.5, -3.5], [null, 1], ["s", null, true, 1.0], [[1]], {}, {"a": 1}]`)
	var sources []string
	for operator := range strings.FieldsSeq("+ - * / % == != < <= > >=") {
		sources = append(sources, ". "+operator+" $parent")
	}
	for name := range strings.FieldsSeq("join split ltrimstr rtrimstr startswith endswith contains") {
		sources = append(sources, name+"($parent)")
	}
	for _, source := range append(sources, strings.Fields("not length add tonumber floor ceil round ascii_upcase ascii_downcase [.[]]")...) {
		e := compile(t, source)
		for _, a := range values.Items() {
			for _, b := range values.Items() {
				if source != ". * $parent" || a.Kind() != value.String && b.Kind() != value.String { // that repeats a string
					agree(t, e, a, b)
				}
			}
		}
	}
}

func FuzzAgreesWithGojq(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(agreeOnSeed)
}

func TestUses(t *testing.T) {
	for source, want := range map[string]expr.Inputs{
		`"$args"`: 0, `1 as $args | $args`: 0, `now`: 0, `def f($keys): $keys; 1`: 0,
		`$args.id | tostring`: expr.Args, `{$keys}`: expr.Keys, `$keys | map(.id) | join(",")`: expr.Keys,
		`{id}`: expr.Dot, `length`: expr.Dot, `"\($claims.sub)/\(.id)"`: expr.Claims | expr.Dot,
		`$args[.name]`: expr.Args | expr.Dot, `def f: $headers; 1`: expr.Headers,
	} {
		if got := compile(t, source).Uses(); got != want {
			t.Errorf("%s uses %08b, want %08b", source, got, want)
		}
	}
}

func TestMembers(t *testing.T) {
	for source, want := range map[string]string{
		`{a: $args.x, b: $args["y"].z}`: "[x y] false", `$args | {id, n: .count}`: "[count id] false",
		`$args`: "[] true", `$args | del(.id)`: "[id] true", `.id`: "[] false",
	} {
		if got := fmt.Sprint(compile(t, source).Members(expr.Args)); got != want {
			t.Errorf("%s reads %s, want %s", source, got, want)
		}
	}
}

func TestRefusedAtCompile(t *testing.T) {
	for source, want := range map[string]string{
		`env.HOME`: "environment", `$ENV`: "environment", `input`: "input", `import "a" as a; 1`: "module",
		`$keys`: "$keys does not exist here (only $args)", `$arg`: "$arg", ``: "empty", `.a |`: "unexpected",
	} {
		if _, err := expr.Compile(source, expr.Args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestRefusedAtRun(t *testing.T) {
	for source, want := range map[string]string{`1, 2`: "several", `def f: f; f`: "ran for more than", `repeat(1)`: "several"} {
		if _, err := compile(t, source).Eval(value.Value{}, expr.Env{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestADirectLoopHasTheSameTimeLimit(t *testing.T) {
	list := json("[" + strings.Repeat("1,", 100_000) + "1]") // ten billion additions
	if _, err := compile(t, `map(. / ($parent | add))`).Eval(list, expr.Env{Parent: list}); err == nil || !strings.Contains(err.Error(), "ran for more than") {
		t.Errorf("got %v", err)
	}
}

func TestAddingObjectsKeepsADeepFailure(t *testing.T) {
	cause := errors.New("down")
	dot := value.NewObject(value.Pair{Name: "in", Value: value.NewObject(value.Pair{Name: "bad", Value: value.Fail(cause)})})
	if sum, err := compile(t, `. + {x: 1}`).Eval(dot, expr.Env{}); err != nil || !errors.Is(sum.Get("in").Get("bad").Err(), cause) {
		t.Errorf("got %s, %v", sum, err)
	}
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	env := expr.Env{Headers: json(`{"authorization":"hunter2"}`), Args: json(`{"password":"hunter2"}`)}
	for _, source := range []string{`$headers.authorization.x`, `$args.password | tonumber`, `$args + 1`} {
		if _, err := compile(t, source).Eval(value.Value{}, env); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestAFailedValueFailsOnlyThoseWhoReadIt(t *testing.T) {
	cause := errors.New("down")
	dot := value.NewObject(value.Pair{Name: "bad", Value: value.Fail(cause)}, value.Pair{Name: "good", Value: json("1")})
	for source, want := range map[string]error{
		`.bad`: cause, `.bad.x`: cause, `.bad // 1`: cause, `{a: .bad}`: cause, `.bad * 2`: cause, `keys`: cause, `. + {}`: cause,
		`.good`: nil, `.good * 2`: nil,
	} {
		if _, err := compile(t, source).Eval(dot, expr.Env{}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", source, err, want)
		}
	}
}

func TestPathsDoNotAllocate(t *testing.T) {
	dot, env := json(`{"a":{"b":[1]}}`), expr.Env{Args: json(`{"id":1}`)}
	for _, source := range []string{`.`, `.a.b[0]`, `$args.id`, `.x.y`, `.x // .a`} {
		e := compile(t, source)
		if n := testing.AllocsPerRun(10, func() { _, _ = e.Eval(dot, env) }); n != 0 {
			t.Errorf("%s allocates %v times", source, n)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	dot := json(`{"id":7,"name":"lantern","tags":["a","b"],"more":[` + strings.Repeat(`{"x":"unread"},`, 200) + `1]}`)
	env := expr.Env{Args: json(`{"n":2}`)}
	for _, source := range []string{`.name`, `{a: .id, b: $args.n}`, `"\(.id)-\(.name)"`, `.id * $args.n`, `.tags | join(",")`, `.tags | sort`} {
		e := compile(b, source)
		b.Run(source, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = e.Eval(dot, env)
			}
		})
	}
}
