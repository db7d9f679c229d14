// Package conformance holds one black-box suite that every kind of source must
// pass. Each source is a real server, or Go resolvers, in front of the same
// backend; a new one adds itself to sources_test.go.
package conformance
