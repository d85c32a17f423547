-- Tables that a corpus of format 1 may lack. A command that adds to the corpus creates them.

-- The hot regions of the blocks behind the dynamic counts. A harness that is older than this table has none.
--   position, depth: position 0 is the whole kernel, and a region's inner ones follow it
--   share, turns: its share of the kernel's instructions, and its turns each time that a thread enters it
--   mix, lines: shares by class of instruction, and a list of file, line and share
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

-- What `generate` or `evaluate-real` counts in one go: 200 generated kernels, or one real file.
--   collection, key: `generated`, or `real-` and the `--name` of `evaluate-real`, and the batch within that
--   digest, version: of what was counted, and of the form of the counts. Where either changes, the batch is counted
--     again
--   left_out: the reason for each real kernel that gave no counts
CREATE TABLE IF NOT EXISTS batches (
  id INTEGER PRIMARY KEY,
  collection TEXT NOT NULL,
  key TEXT NOT NULL,
  digest TEXT NOT NULL,
  version TEXT NOT NULL,
  left_out TEXT NOT NULL CHECK (json_valid(left_out)),
  UNIQUE (collection, key)
);

-- The kernels of a batch.
--   position: its place in the batch
--   record: the kernel's text and features, and the emulator's counts of the original and of its probes
CREATE TABLE IF NOT EXISTS counted (
  batch_id INTEGER NOT NULL REFERENCES batches (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  record TEXT NOT NULL CHECK (json_valid(record)),
  PRIMARY KEY (batch_id, position)
);
