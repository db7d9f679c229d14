// Package cases tests the gateway from outside, with the runner of `mainstay test`. Each file
// under testdata is a case, as docs/testing.md describes them, and brings its own schema.
//
// The project beside this file has the services shop and social, and one named down that refuses
// connections. All its timeouts are long, so that only a case's own can fire. A case also fails if a
// response holds a service's address or the word PRIVATE, or if the log holds the word SECRET.
//
// To rewrite a case's expectations, run it with UPDATE=1.
package cases
