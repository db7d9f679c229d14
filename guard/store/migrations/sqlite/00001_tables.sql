-- +goose Up
-- Times and durations are in milliseconds; a time of 0 means none. See store.Operation for the columns.
CREATE TABLE mainstay_operations (
    id              text PRIMARY KEY,
    field           text NOT NULL,
    service         text NOT NULL,
    request_id      text NOT NULL,
    caller_hash     blob NOT NULL,
    args_hash       blob NOT NULL,
    async           integer NOT NULL,
    retention       integer NOT NULL,
    created_at      integer NOT NULL,
    version         integer NOT NULL,
    key_hash        blob,
    status          text NOT NULL,
    attempts        integer NOT NULL,
    sender          text NOT NULL,
    accepted        integer NOT NULL,
    updated_at      integer NOT NULL,
    due_at          integer NOT NULL,
    input           blob,
    result          blob,
    failure         blob,
    progress        blob,
    callback_hashes blob,
    reference_hash  blob,
    poll_url        blob,
    poll_by         integer NOT NULL
) STRICT;
CREATE UNIQUE INDEX mainstay_operations_key ON mainstay_operations (key_hash) WHERE key_hash IS NOT NULL;
CREATE INDEX mainstay_operations_due ON mainstay_operations (status, due_at);
CREATE INDEX mainstay_operations_backlog ON mainstay_operations (service) WHERE status = 'QUEUED';
CREATE INDEX mainstay_operations_reference ON mainstay_operations (reference_hash) WHERE reference_hash IS NOT NULL;
CREATE INDEX mainstay_operations_poll ON mainstay_operations (poll_by) WHERE poll_by > 0;
CREATE INDEX mainstay_operations_news ON mainstay_operations (updated_at) WHERE async = 1;

CREATE TABLE mainstay_webhooks (
    id             text PRIMARY KEY,
    reference_hash blob NOT NULL,
    body           blob NOT NULL,
    expires_at     integer NOT NULL
) STRICT;
CREATE INDEX mainstay_webhooks_reference ON mainstay_webhooks (reference_hash);
CREATE INDEX mainstay_webhooks_expiry ON mainstay_webhooks (expires_at);

CREATE TABLE mainstay_locks (
    name_hash  blob PRIMARY KEY,
    owner      text NOT NULL,
    expires_at integer NOT NULL
) STRICT;

CREATE TABLE mainstay_tokens (
    token_hash blob PRIMARY KEY,
    expires_at integer NOT NULL
) STRICT;
CREATE INDEX mainstay_tokens_expiry ON mainstay_tokens (expires_at);

CREATE TABLE mainstay_switches (
    target     text PRIMARY KEY,
    expires_at integer NOT NULL
) STRICT;
