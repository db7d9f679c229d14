package gitea_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/cli"
	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/internal/value"
)

// Gitea gives at most four rows a page here, whatever it is asked for.
const giteaSettings = `
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
DISABLE_SSH = true
OFFLINE_MODE = true
[api]
MAX_RESPONSE_ITEMS = 4
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = OFF
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

const overlay = `
extend type Mutation { repoDelete: Boolean! @inaccessible }
extend type Repository {
  name: String!
  issues(first: Int = 20, after: String): IssueConnection!
    @http(service: "gitea", get: "/repos/{.owner.login}/{.name}/issues?page={$page.number}&limit={$page.size}")
    @connection(size: 50, total: "$response.headers[\"x-total-count\"]")
}
type IssueConnection { nodes: [Issue!]!, pageInfo: PageInfo!, totalCount: Int! }
type PageInfo { hasNextPage: Boolean!, endCursor: String }
`

func TestImportOverlayAndPage(t *testing.T) {
	origin, token, description := startGitea(t)
	project := t.TempDir()
	importGitea := []string{"import", "openapi", golden.Write(t, filepath.Join(t.TempDir(), "swagger.v1.json"), description), "--out", project}
	mainstay(t, importGitea...)
	golden.Write(t, filepath.Join(project, "overlay.graphqls"), overlay)
	mainstay(t, append(importGitea, "--update")...)

	t.Setenv("GITEA_URL", origin+"/api/v1")
	t.Setenv("GITEA_AUTHORIZATION", "token "+token)
	t.Chdir(project)
	g := gatewaytest.Start(t, gatewaytest.Files(t, "mainstay.yaml", "gitea.graphqls", "overlay.graphqls"))
	query := func(format string, args ...any) value.Value {
		t.Helper()
		response := g.Query(fmt.Sprintf(format, args...))
		if response.Errors() != "" {
			t.Fatalf("%s: %s", format, response.Body)
		}
		return response.JSON.Get("data").Get("result")
	}

	query(`mutation { createCurrentUserRepo(input: {name: "lantern"}) { id } }`)
	var want, got []string
	for i := range 11 {
		issue := query(`mutation { result: issueCreateIssue(owner: "ada", repo: "lantern", input: {title: "Issue %d"}) { title } }`, i)
		want = append(want, issue.Get("title").Text())
	}
	for after, first := "null", 3; after != ""; first += 2 {
		issues := query(`{ result: repoGet(owner: "ada", repo: "lantern") {
			issues(first: %d, after: %s) { totalCount nodes { title user { login } } pageInfo { hasNextPage endCursor } } } }`, first, after).Get("issues")
		for _, issue := range issues.Get("nodes").Items() {
			got = append(got, issue.Get("title").Text())
		}
		if rows := issues.Get("nodes").Len(); issues.Get("totalCount").Text() != "11" || rows != first && len(got) != len(want) {
			t.Fatalf("asked for %d rows, and got %s", first, issues)
		}
		if after = ""; issues.Get("pageInfo").Get("hasNextPage").Truthy() {
			after = issues.Get("pageInfo").Get("endCursor").String()
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got the issues %q, want each of %q once", got, want)
	}

	if html := query(`mutation { result: renderMarkdownRaw(input: "**bold**") }`).Text(); !strings.Contains(html, "<strong>bold</strong>") {
		t.Errorf("the Markdown became %q", html)
	}
	attachment := query(`mutation { result: issueCreateIssueAttachment(owner: "ada", repo: "lantern", index: 1,
		input: {attachment: {name: "hi.txt", base64: "aGk="}}) { name size } }`)
	if attachment.String() != `{"name":"hi.txt","size":2}` {
		t.Errorf("the attachment is %s", attachment)
	}
	if response := g.Query(`mutation { repoDelete(owner: "ada", repo: "lantern") }`); !strings.Contains(response.Errors(), "GRAPHQL_VALIDATION_FAILED") {
		t.Errorf("the overlay does not hide repoDelete: %s", response.Body)
	}
}

func mainstay(t *testing.T, args ...string) {
	t.Helper()
	var output strings.Builder
	root := cli.New()
	root.SetOut(&output)
	root.SetErr(&output)
	if cli.Run(t.Context(), root, args) != 0 {
		t.Fatalf("mainstay %s:\n%s", args, &output)
	}
}

// startGitea starts a Gitea with the user ada, and returns her token and the description that it serves.
func startGitea(t *testing.T) (origin, token, description string) {
	program, err := exec.LookPath("gitea")
	if installed, _ := filepath.Abs("../../.cache/gitea/bin/gitea"); err != nil {
		program, err = exec.LookPath(installed)
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("Gitea is not installed; run scripts/setup test")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	dir, origin := t.TempDir(), "http://"+free.Addr().String()
	settings := golden.Write(t, filepath.Join(dir, "app.ini"), fmt.Sprintf(giteaSettings, free.Addr().(*net.TCPAddr).Port))
	gitea := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"--work-path", dir, "--config", settings}, args...)...)
		cmd.Env = append(os.Environ(), "HOME="+dir)
		return cmd
	}
	var output []byte
	for _, args := range []string{"migrate", "admin user create --username ada --random-password --must-change-password=false --email ada@example.com",
		"admin user generate-access-token --username ada --scopes all --raw"} {
		if output, err = gitea(strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Fatalf("gitea %s: %v\n%s", args, err, output)
		}
	}
	words := strings.Fields(string(output))

	server := gitea("web")
	server.Stdout, server.Stderr = t.Output(), t.Output()
	if err := errors.Join(free.Close(), server.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context kills it
	for start := time.Now(); time.Since(start) < 2*time.Minute; time.Sleep(100 * time.Millisecond) {
		if response, err := http.Get(origin + "/swagger.v1.json"); err == nil {
			body, err := io.ReadAll(response.Body)
			if err := errors.Join(err, response.Body.Close()); err != nil {
				t.Fatal(err)
			}
			return origin, words[len(words)-1], string(body)
		}
	}
	t.Fatal("Gitea did not start")
	return "", "", ""
}
