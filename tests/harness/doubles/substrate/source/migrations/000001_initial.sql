-- +goose Up
CREATE TABLE records (kind text, key text, body text NOT NULL, PRIMARY KEY (kind, key)) PARTITION BY LIST (kind);
-- Each kind is in a table with upstream's name. The outbox has the double's own journal.
CREATE TABLE atespaces PARTITION OF records FOR VALUES IN ('atespace');
CREATE TABLE actors PARTITION OF records FOR VALUES IN ('actor');
CREATE TABLE actor_templates PARTITION OF records FOR VALUES IN ('template');
CREATE TABLE tags PARTITION OF records FOR VALUES IN ('tag');
CREATE TABLE workers PARTITION OF records FOR VALUES IN ('worker');
CREATE TABLE worker_outbox PARTITION OF records FOR VALUES IN ('journal', 'label');
