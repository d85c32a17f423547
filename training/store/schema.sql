-- A change to a statement needs a new FORMAT_VERSION in clangpass/tools/corpus/marks.py. That includes a comment within
-- one, which SQLite would store. PRAGMA user_version holds the format, and PRAGMA application_id is `CPdb` in ASCII.
-- Paths are absolute, and are blobs where they are not UTF-8.

-- One compile of one source file.
--   folder, source, flags: where the compile runs, the file, and a JSON list
--   inputs: the SHA-256 of the source, its side file and the user's headers, by path
--   origin: where the file comes from
--   loss, message: why it could not be read, or null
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

-- One distinct kernel.
--   hash: the content hash, or `profile-...` for a kernel that only a profile knows, or the name and a hash of the text
--     for one of `counted`
--   name: qualified, with a template's arguments
--   origin, licence, family: of its first sighting, and the family of the first that has one
--   folder, source, flags, source_hash, inputs: the compile that it was taken from, as in `files`
--   instance: for a template that the file does not instantiate, the instance to add
--   entry: its name in PTX
--   tokens: the model's, uncut, with spaces between them
--   thread_refusal, block_refusal: the reason code, or null where that kind of coarsening is legal
--   harness, message: `proven`, `no-source`, `counted`, or a loss with its details
--   signature: the layout of its parameters and variables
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

-- One definition of a kernel in a file, duplicates included.
--   position: its place among the file's kernels
--   name, path, line: as written there, perhaps in a header
--   loss: `no-code`, where there is no kernel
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

-- How profiles know a kernel.
--   digest, name: as in the profile
CREATE TABLE digests (
  digest TEXT NOT NULL,
  name TEXT NOT NULL,
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  PRIMARY KEY (digest, name)
) WITHOUT ROWID;

-- The model's static features, and `registers`. There are none for PTX that cannot be lifted or that uses textures.
--   name, value: one feature
CREATE TABLE features (
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  name TEXT NOT NULL,
  value REAL NOT NULL,
  PRIMARY KEY (kernel_id, name)
) WITHOUT ROWID;

-- PTX instructions.
--   kind: `static` for those in the kernel and its callees, or `dynamic` for those that the harness's smallest launch
--     runs, scaled up from sampled blocks
--   instruction, count: by opcode, state space and types, such as `ld.global.f32`
CREATE TABLE counts (
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  kind TEXT NOT NULL CHECK (kind IN ('static', 'dynamic')),
  instruction TEXT NOT NULL,
  count INTEGER NOT NULL CHECK (count > 0),
  PRIMARY KEY (kernel_id, kind, instruction)
) WITHOUT ROWID;

-- One launch of a kernel.
--   key: a hash of its shape and arguments, or `tune-...` for a profile's
--   grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes: its shape
--   position: among the launches of the kernel's present harness, or null for any other
--   harness: its values and buffers, how it was proven, and whether its output depends on the order of threads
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

-- One model of GPU.
--   name, sm, sm_count: the card, its architecture (90 for sm_90), and its number of SMs
CREATE TABLE gpus (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  sm INTEGER NOT NULL,
  sm_count INTEGER NOT NULL,
  UNIQUE (name, sm, sm_count),
  UNIQUE (id, name)
);

-- Times are compared only within a run.
--   key: makes a second import of the run change nothing
--   command, date, driver, nvcc: a profile does not record the last two
--   generator_version: of the code that wrote the twins
CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  command TEXT NOT NULL,
  date TEXT NOT NULL,
  driver TEXT NOT NULL,
  nvcc TEXT NOT NULL,
  generator_version INTEGER NOT NULL
);

-- The processes behind imported profiles, so that none counts twice.
--   process, trial: a process, and the trial that holds its times
CREATE TABLE processes (
  process TEXT PRIMARY KEY,
  trial TEXT NOT NULL
) WITHOUT ROWID;

-- One time of one variant at one launch.
--   gpu: repeats the name, for the constraint on `kind`
--   kind: `measured` or `estimated`
--   variant: `original`, or one such as `thread:4`
--   nanoseconds, noise, repeats: one launch's time, its uncertainty as a fraction of it, and how many timings it rests
--     on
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

-- A kernel or twin that a run could not time.
--   variant, loss, message: which, and why
CREATE TABLE failures (
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  gpu_id INTEGER NOT NULL REFERENCES gpus (id),
  run_id INTEGER NOT NULL REFERENCES runs (id),
  variant TEXT NOT NULL,
  loss TEXT NOT NULL,
  message TEXT NOT NULL,
  PRIMARY KEY (kernel_id, gpu_id, run_id, variant)
) WITHOUT ROWID;
