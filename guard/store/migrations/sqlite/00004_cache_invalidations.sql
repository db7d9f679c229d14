-- +goose Up
ALTER TABLE mainstay_operations ADD COLUMN invalidation blob;
CREATE INDEX mainstay_operations_settled ON mainstay_operations (updated_at) WHERE sender = 'operator';
