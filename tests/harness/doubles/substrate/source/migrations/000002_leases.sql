-- +goose Up
CREATE TABLE leases (holder text PRIMARY KEY);
ALTER TABLE records ADD COLUMN touched timestamptz NOT NULL DEFAULT now();
