-- +goose Up
CREATE TABLE records (kind text, key text, body text NOT NULL, PRIMARY KEY (kind, key));
