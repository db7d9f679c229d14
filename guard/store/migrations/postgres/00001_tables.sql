-- +goose Up
-- Times and durations are in milliseconds; a time of 0 means none. See store.Operation for the columns.
CREATE TABLE mainstay_operations (
    id              text COLLATE "C" PRIMARY KEY,
    field           text NOT NULL,
    service         text NOT NULL,
    request_id      text NOT NULL,
    caller_hash     bytea NOT NULL,
    args_hash       bytea NOT NULL,
    async           boolean NOT NULL,
    retention       bigint NOT NULL,
    created_at      bigint NOT NULL,
    version         bigint NOT NULL,
    key_hash        bytea,
    status          text NOT NULL,
    attempts        integer NOT NULL,
    sender          text NOT NULL,
    accepted        boolean NOT NULL,
    updated_at      bigint NOT NULL,
    due_at          bigint NOT NULL,
    input           bytea,
    result          bytea,
    failure         bytea,
    progress        bytea,
    callback_hashes bytea,
    reference_hash  bytea,
    poll_url        bytea,
    poll_by         bigint NOT NULL
);
CREATE UNIQUE INDEX mainstay_operations_key ON mainstay_operations (key_hash) WHERE key_hash IS NOT NULL;
CREATE INDEX mainstay_operations_due ON mainstay_operations (status, due_at);
CREATE INDEX mainstay_operations_backlog ON mainstay_operations (service) WHERE status = 'QUEUED';
CREATE INDEX mainstay_operations_reference ON mainstay_operations (reference_hash) WHERE reference_hash IS NOT NULL;
CREATE INDEX mainstay_operations_poll ON mainstay_operations (poll_by) WHERE poll_by > 0;

CREATE TABLE mainstay_webhooks (
    id             text COLLATE "C" PRIMARY KEY,
    reference_hash bytea NOT NULL,
    body           bytea NOT NULL,
    expires_at     bigint NOT NULL
);
CREATE INDEX mainstay_webhooks_reference ON mainstay_webhooks (reference_hash);
CREATE INDEX mainstay_webhooks_expiry ON mainstay_webhooks (expires_at);

CREATE TABLE mainstay_locks (
    name_hash  bytea PRIMARY KEY,
    owner      text NOT NULL,
    expires_at bigint NOT NULL
);

CREATE TABLE mainstay_tokens (
    token_hash bytea PRIMARY KEY,
    expires_at bigint NOT NULL
);
CREATE INDEX mainstay_tokens_expiry ON mainstay_tokens (expires_at);

CREATE TABLE mainstay_switches (
    target     text PRIMARY KEY,
    expires_at bigint NOT NULL
);
