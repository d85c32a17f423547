-- Tables that a corpus of format 1 may lack. A command that adds to the corpus creates them.

CREATE TABLE IF NOT EXISTS regions (
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  position INTEGER NOT NULL,
  depth INTEGER NOT NULL,
  share REAL NOT NULL,
  turns REAL NOT NULL,
  mix TEXT NOT NULL CHECK (json_valid(mix)),
  lines TEXT NOT NULL CHECK (json_valid(lines)),
  PRIMARY KEY (kernel_id, position)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS batches (
  id INTEGER PRIMARY KEY,
  collection TEXT NOT NULL,
  key TEXT NOT NULL,
  digest TEXT NOT NULL,
  version TEXT NOT NULL,
  left_out TEXT NOT NULL CHECK (json_valid(left_out)),
  UNIQUE (collection, key)
);

CREATE TABLE IF NOT EXISTS counted (
  batch_id INTEGER NOT NULL REFERENCES batches (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  record TEXT NOT NULL CHECK (json_valid(record)),
  PRIMARY KEY (batch_id, position)
);
