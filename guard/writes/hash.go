package writes

import (
	"crypto/sha256"
	"encoding/binary"
)

// hash is the form in which the store sees a secret. Its parts cannot run into each
// other. What each hash in this file is made of is part of the store's format.
func hash(parts ...string) []byte {
	text := make([]byte, 0, 256)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return sum[:]
}

// keyKind keeps the keys that clients choose apart from the others.
type keyKind string

const (
	clientKey   keyKind = "client key"
	businessKey keyKind = "business key"
	tokenKey    keyKind = "token key"
)

func keyHash(kind keyKind, field, subject, text string) []byte {
	return hash(string(kind), field, subject, text)
}

// callerHash and argsHash are salted with the operation's id, so the store does not show which writes are alike.
func callerHash(id, caller string) []byte { return hash("caller", id, caller) }
func argsHash(id, args string) []byte     { return hash("arguments", id, args) }

func tokenHash(field, caller, token string) []byte { return hash("token", field, caller, token) }
func callbackHash(secret string) []byte            { return hash("callback", secret) }
func referenceHash(service, id string) []byte      { return hash("reference", service, id) }
