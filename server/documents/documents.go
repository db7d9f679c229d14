// Package documents finds the text of an operation that a client names by an id:
// a trusted document from a manifest, or an automatic persisted query (APQ) that
// a client has registered.
package documents

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/memo"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/resolvers"
)

// The codes of refusals. NotFound's name and message are fixed by the APQ protocol.
const (
	NotFound     resolvers.Code = "PERSISTED_QUERY_NOT_FOUND"
	NotTrusted   resolvers.Code = "PERSISTED_QUERY_NOT_IN_LIST"
	HashMismatch resolvers.Code = "PERSISTED_QUERY_HASH_MISMATCH"
)

const registryBytes = 32 << 20

// Registry holds the queries that clients have registered, by their SHA-256. When
// it is full it forgets the least used, which their clients then send again.
type Registry struct{ texts memo.Table[string] }

// NewRegistry returns an empty registry.
func NewRegistry() *Registry {
	return &Registry{memo.New(registryBytes, func(_, text string) int { return len(text) + 256 })}
}

// Set is the documents of one project.
type Set struct {
	byID map[string]string
	// texts holds the trusted documents' own texts. It is nil when any text may run.
	texts      map[string]bool
	registered *Registry
}

// Load reads the manifests that the settings name.
func Load(settings config.Documents, registered *Registry) (*Set, problem.List) {
	set := &Set{byID: map[string]string{}, registered: registered}
	var problems problem.List
	for _, file := range settings.Manifests {
		if err := readManifest(file, set.add); err != nil {
			problems = append(problems, problem.Problem{
				File: file, Message: err.Error(),
				Hint: "Give documents.manifests the files that Apollo, graphql-codegen or Relay wrote.",
			})
		}
	}
	if settings.Only {
		set.texts = make(map[string]bool, len(set.byID))
		for _, text := range set.byID {
			set.texts[text] = true
		}
	}
	return set, problems
}

func (s *Set) add(id, text string) error {
	id = bare(id)
	if known, ok := s.byID[id]; ok && known != text {
		return fmt.Errorf("the id %q stands for two different documents", id)
	}
	s.byID[id] = text
	return nil
}

// Resolve returns the text to run for a request's document id and query, one of which may be "".
func (s *Set) Resolve(id, query string) (string, *resolvers.Error) {
	id = bare(id)
	if text, ok := s.byID[id]; ok && (query == "" || s.texts != nil) {
		return text, nil
	}
	switch {
	case s.texts != nil && !s.texts[query]:
		return "", resolvers.Errorf(NotTrusted, "This gateway runs only its trusted documents (documents.only).")
	case s.texts != nil, id == "", s.byID[id] != "":
		return query, nil
	case query == "":
		if text, ok := s.registered.texts.Get(strings.ToLower(id)); ok {
			return text, nil
		}
		return "", resolvers.Errorf(NotFound, "PersistedQueryNotFound")
	}
	sum := sha256.Sum256([]byte(query))
	hash := hex.EncodeToString(sum[:])
	if !strings.EqualFold(id, hash) {
		return "", resolvers.Errorf(HashMismatch, "The document's id is not the SHA-256 of its query.")
	}
	s.registered.texts.Set(hash, query)
	return query, nil
}

// bare drops the prefix that some tools put before a hash, and others do not.
func bare(id string) string { return strings.TrimPrefix(id, "sha256:") }
