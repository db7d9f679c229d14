// Package docs tests README.md, CHANGELOG.md and docs/*.md: every relative link must lead
// somewhere, and every example must load as `mainstay check --strict --allow-unset` would load it.
//
// Each code block names its language, so that none is overlooked. A yaml block is a whole
// mainstay.yaml. A graphql block is a schema, or an operation, which must be valid for the
// schema before it. To keep them short, a schema is given what it leaves out:
//
//   - the settings of the yaml block before it, if that is under the same heading;
//   - any service that it names, `auth`, and a Query type;
//   - any type that it uses or extends, from the latest block on its page that defines it.
//
// supergraph.graphql is the supergraph of examples/federation. Other files that settings name are not opened.
package docs
