-- +goose Up
ALTER TABLE mainstay_operations ADD COLUMN normal_key_hash blob;
ALTER TABLE mainstay_operations ADD COLUMN callback_url blob;
-- Clearing key_hash frees both forms of a key.
CREATE UNIQUE INDEX mainstay_operations_normal_key ON mainstay_operations (normal_key_hash)
    WHERE normal_key_hash IS NOT NULL AND key_hash IS NOT NULL;
