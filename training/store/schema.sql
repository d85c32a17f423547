-- docs/training/corpus.md explains each column. A change needs a new FORMAT_VERSION in clangpass/tools/corpus/marks.py.

CREATE TABLE files (
  id INTEGER PRIMARY KEY,
  folder TEXT NOT NULL,
  source TEXT NOT NULL,
  flags TEXT NOT NULL CHECK (json_valid(flags)),
  inputs TEXT NOT NULL CHECK (json_valid(inputs)),
  origin TEXT NOT NULL,
  loss TEXT,
  message TEXT,
  UNIQUE (folder, source, flags)
);

CREATE TABLE kernels (
  id INTEGER PRIMARY KEY,
  hash TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  origin TEXT NOT NULL,
  licence TEXT NOT NULL,
  family TEXT,
  folder TEXT,
  source TEXT,
  flags TEXT CHECK (flags IS NULL OR json_valid(flags)),
  source_hash TEXT,
  inputs TEXT CHECK (inputs IS NULL OR json_valid(inputs)),
  instance TEXT,
  entry TEXT,
  tokens TEXT,
  thread_refusal TEXT,
  block_refusal TEXT,
  harness TEXT NOT NULL,
  message TEXT,
  signature TEXT CHECK (signature IS NULL OR json_valid(signature))
);
CREATE INDEX kernels_by_source ON kernels (folder, source);

CREATE TABLE sightings (
  file_id INTEGER NOT NULL REFERENCES files (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  name TEXT NOT NULL,
  path TEXT NOT NULL,
  line INTEGER NOT NULL,
  kernel_id INTEGER REFERENCES kernels (id),
  loss TEXT,
  PRIMARY KEY (file_id, position),
  CHECK ((kernel_id IS NULL) = (loss IS NOT NULL))
) WITHOUT ROWID;
CREATE INDEX sightings_by_kernel ON sightings (kernel_id);

CREATE TABLE digests (
  digest TEXT NOT NULL,
  name TEXT NOT NULL,
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  PRIMARY KEY (digest, name)
) WITHOUT ROWID;

CREATE TABLE features (
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  name TEXT NOT NULL,
  value REAL NOT NULL,
  PRIMARY KEY (kernel_id, name)
) WITHOUT ROWID;

CREATE TABLE counts (
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  kind TEXT NOT NULL CHECK (kind IN ('static', 'dynamic')),
  instruction TEXT NOT NULL,
  count INTEGER NOT NULL CHECK (count > 0),
  PRIMARY KEY (kernel_id, kind, instruction)
) WITHOUT ROWID;

CREATE TABLE launches (
  id INTEGER PRIMARY KEY,
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  key TEXT NOT NULL,
  grid_x INTEGER NOT NULL,
  grid_y INTEGER NOT NULL,
  grid_z INTEGER NOT NULL,
  block_x INTEGER NOT NULL,
  block_y INTEGER NOT NULL,
  block_z INTEGER NOT NULL,
  shared_bytes INTEGER NOT NULL,
  position INTEGER,
  harness TEXT CHECK (harness IS NULL OR json_valid(harness)),
  UNIQUE (kernel_id, key)
);

CREATE TABLE gpus (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  sm INTEGER NOT NULL,
  sm_count INTEGER NOT NULL,
  UNIQUE (name, sm, sm_count),
  UNIQUE (id, name)
);

CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  command TEXT NOT NULL,
  date TEXT NOT NULL,
  driver TEXT NOT NULL,
  nvcc TEXT NOT NULL,
  generator_version INTEGER NOT NULL
);

CREATE TABLE processes (
  process TEXT PRIMARY KEY,
  trial TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE samples (
  launch_id INTEGER NOT NULL REFERENCES launches (id),
  gpu_id INTEGER NOT NULL,
  gpu TEXT NOT NULL,
  run_id INTEGER NOT NULL REFERENCES runs (id),
  kind TEXT NOT NULL CHECK (kind IN ('measured', 'estimated')),
  variant TEXT NOT NULL,
  nanoseconds REAL NOT NULL CHECK (nanoseconds > 0 AND nanoseconds < 1e18),
  noise REAL CHECK (noise >= 0 AND noise < 1e18),
  repeats INTEGER NOT NULL CHECK (repeats > 0),
  PRIMARY KEY (launch_id, gpu_id, run_id, kind, variant),
  FOREIGN KEY (gpu_id, gpu) REFERENCES gpus (id, name),
  CONSTRAINT the_emulator_only_estimates CHECK (kind = 'estimated' OR gpu NOT GLOB 'clangpass emulator*')
) WITHOUT ROWID;

CREATE TABLE failures (
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  gpu_id INTEGER NOT NULL REFERENCES gpus (id),
  run_id INTEGER NOT NULL REFERENCES runs (id),
  variant TEXT NOT NULL,
  loss TEXT NOT NULL,
  message TEXT NOT NULL,
  PRIMARY KEY (kernel_id, gpu_id, run_id, variant)
) WITHOUT ROWID;
