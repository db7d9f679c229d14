package store

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"encoding/base32"
	"encoding/binary"
	"time"

	"github.com/mainstay/mainstay/internal/schema"
)

// Operation is one write: its entry in the dedupe table, its status and its result.
// One that the store returns may be shared, so it is changed only through [Store.Change].
type Operation struct {
	// ID comes from [NewID]. It and the fields down to Created never change.
	ID                        string
	Field, Service, RequestID string
	CallerHash, ArgsHash      []byte
	// NormalKeyHash is equal for all spellings of a business key, and is unique while
	// KeyHash is set. It is nil for other keys, and for operations from before migration 3.
	NormalKeyHash []byte
	// Invalidation names the cached answers that the write expires. It is nil when there are none.
	Invalidation []byte
	// Async makes every gateway hear of a change at once.
	Async bool
	// Retention is how long the operation is kept once it is DONE.
	Retention time.Duration
	Created   time.Time

	// Version counts the changes.
	Version int64
	// KeyHash is unique among operations. It is nil when there is no key, or the key is free again.
	KeyHash []byte
	Status  schema.Status
	// Attempts counts the sends that may have reached the service, and Sender names the last.
	Attempts int
	Sender   string
	// Accepted is set once the service is known to be working on the write.
	Accepted bool
	Updated  time.Time
	// Due is when a final operation is deleted, and when a QUEUED or RUNNING one is overdue.
	Due time.Time

	// Input, Result, Failure and Progress are JSON, or nil. Result may be encrypted.
	Input, Result, Failure, Progress []byte
	// CallbackHashes holds the hash of each attempt's callback secret, one after another.
	CallbackHashes []byte
	// CallbackURL is kept while the write may have to be sent again with the same one. It may be encrypted.
	CallbackURL []byte
	// ReferenceHash is the hash of the id by which the service's webhooks name the write.
	ReferenceHash []byte
	// PollURL is where the service shows the write's status. Once PollBy has passed, nobody is polling it.
	PollURL []byte
	PollBy  time.Time
}

// Operator is the [Operation.Sender] of a write that an operator has settled.
const Operator = "operator"

const (
	idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	// An id is 6 bytes of time and 19 random bytes.
	idBytes  = 25
	idLength = idBytes * 8 / 5
)

var idEncoding = base32.NewEncoding(idAlphabet)

// NewID returns an id that cannot be guessed, and that sorts after those of earlier milliseconds.
func NewID() string {
	var id [idBytes]byte
	binary.BigEndian.PutUint64(id[:], uint64(time.Now().UnixMilli())<<16)
	rand.Read(id[6:])
	return idEncoding.EncodeToString(id[:])
}

// isID keeps text that a database would reject, such as a NUL, out of queries.
func isID(id string) bool {
	_, err := idEncoding.DecodeString(id)
	return len(id) == idLength && err == nil
}

// The columns, in the order of Operation.changing, Operation.insertion and scanOperation.
const (
	changingColumns = `id, version, key_hash, status, attempts, sender, accepted, updated_at, due_at,
		input, result, failure, progress, callback_hashes, reference_hash, poll_url, poll_by, callback_url`
	columns = changingColumns + `, field, service, request_id, caller_hash, args_hash, async, retention, created_at, normal_key_hash, invalidation`

	insertOperation = `INSERT INTO mainstay_operations (` + columns + `)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,
			$18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28)
		ON CONFLICT DO NOTHING`
	updateOperation = `UPDATE mainstay_operations SET version = $2, key_hash = $3, status = $4, attempts = $5,
			sender = $6, accepted = $7, updated_at = $8, due_at = $9, input = $10, result = $11, failure = $12,
			progress = $13, callback_hashes = $14, reference_hash = $15, poll_url = $16, poll_by = $17, callback_url = $18
		WHERE id = $1 AND version + 1 = $2`
)

func (op *Operation) changing() []any {
	return append(make([]any, 0, 28),
		op.ID, op.Version, blob(op.KeyHash), string(op.Status), int64(op.Attempts), op.Sender, op.Accepted,
		millis(op.Updated), millis(op.Due), blob(op.Input), blob(op.Result), blob(op.Failure), blob(op.Progress),
		blob(op.CallbackHashes), blob(op.ReferenceHash), blob(op.PollURL), millis(op.PollBy), blob(op.CallbackURL))
}

func (op *Operation) insertion() *change {
	return &change{query: insertOperation, row: op.row(), args: append(op.changing(),
		op.Field, op.Service, op.RequestID, op.CallerHash, op.ArgsHash, op.Async,
		op.Retention.Milliseconds(), millis(op.Created), blob(op.NormalKeyHash), blob(op.Invalidation))}
}

// row names the operation by its key where it has one, as that is what two gateways contend for.
func (op *Operation) row() string {
	return cmp.Or(string(op.NormalKeyHash), string(op.KeyHash), op.ID)
}

// blob stores no bytes as NULL, on which the drivers would otherwise differ.
func blob(b []byte) any {
	if len(b) == 0 {
		return nil
	}
	return b
}

func scanOperation(rows *sql.Rows) (*Operation, error) {
	var op Operation
	var updated, due, pollBy, retention, created int64
	err := rows.Scan(&op.ID, &op.Version, &op.KeyHash, &op.Status, &op.Attempts, &op.Sender, &op.Accepted,
		&updated, &due, &op.Input, &op.Result, &op.Failure, &op.Progress,
		&op.CallbackHashes, &op.ReferenceHash, &op.PollURL, &pollBy, &op.CallbackURL,
		&op.Field, &op.Service, &op.RequestID, &op.CallerHash, &op.ArgsHash, &op.Async, &retention, &created, &op.NormalKeyHash, &op.Invalidation)
	op.Created, op.Updated = fromMillis(created), fromMillis(updated)
	op.Due, op.PollBy = fromMillis(due), fromMillis(pollBy)
	op.Retention = time.Duration(retention) * time.Millisecond
	return &op, err
}
