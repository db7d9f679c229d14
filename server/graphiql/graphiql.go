// Package graphiql serves GraphiQL, the in-browser editor for operations.
//
// Its files are those of gqlgen's playground, at the versions and hashes that
// gqlgen pins. A build that follows `go generate` embeds them and works offline.
// Any other build points the browser at gqlgen's CDN addresses.
package graphiql

import (
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/99designs/gqlgen/graphql/playground"
)

//go:generate go run ./fetch

// FilesPath is where the page's scripts and styles are served.
const FilesPath = "/graphiql/"

//go:embed all:files page.html
var embedded embed.FS

// File is one of the third-party files that the page loads.
type File struct {
	// URL ends in npm/PACKAGE@VERSION/PATH.
	URL string
	// Integrity is its hash, as in HTML's attribute of that name.
	Integrity string
}

// Files lists the style sheet, and then the scripts in the order in which they load.
func Files() []File {
	var files []File
	playground.Handler("", "", func(c *playground.GraphiqlConfig) {
		files = []File{
			{string(c.CssUrl), c.CssSRI},
			{string(c.ReactUrl), c.ReactSRI},
			{string(c.ReactDOMUrl), c.ReactDOMSRI},
			{string(c.JsUrl), c.JsSRI},
		}
	})
	return files
}

// Source returns the npm package that holds the file, as NAME@VERSION, and its path there.
func (f File) Source() (pkg, file string) {
	_, inNPM, _ := strings.Cut(f.URL, "/npm/")
	pkg, file, _ = strings.Cut(inNPM, "/")
	return pkg, file
}

// Name is the name of the embedded copy. It changes with the version.
func (f File) Name() string {
	pkg, file := f.Source()
	return pkg + "-" + path.Base(file)
}

// Handler serves the page at / and its files under [FilesPath]. On a first visit
// the editor holds openingQuery, or GraphiQL's own greeting when that is "".
func Handler(endpoint, openingQuery string) http.Handler {
	mux := http.NewServeMux()
	files := Files()
	for i, file := range files {
		name := "files/" + file.Name()
		if _, err := fs.Stat(embedded, name); err != nil {
			continue
		}
		files[i].URL = "." + FilesPath + file.Name()
		mux.HandleFunc(FilesPath+file.Name(), func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
			http.ServeFileFS(w, r, embedded, name)
		})
	}

	page := template.Must(template.ParseFS(embedded, "page.html"))
	data := struct {
		Style                  File
		Scripts                []File
		Endpoint, OpeningQuery string
	}{files[0], files[1:], "." + endpoint, openingQuery} // relative, so that it works beneath a proxy's prefix
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		// The page mutates with its visitor's cookies, so no other site may frame it.
		w.Header().Set("Content-Security-Policy", "frame-ancestors 'self'")
		_ = page.Execute(w, data) // an error means that the client has gone
	})
	return mux
}
