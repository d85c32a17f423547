"""Stores hot regions. Their table is optional: a corpus without it opens unchanged, and gets it when needed."""

import json
from collections.abc import Sequence

from ir_features.traces.regions import Region
from training.store.opening import Corpus

_TABLE = """CREATE TABLE IF NOT EXISTS regions (
  kernel_id INTEGER NOT NULL REFERENCES kernels (id),
  position INTEGER NOT NULL,
  depth INTEGER NOT NULL,
  share REAL NOT NULL,
  turns REAL NOT NULL,
  mix TEXT NOT NULL CHECK (json_valid(mix)),
  lines TEXT NOT NULL CHECK (json_valid(lines)),
  PRIMARY KEY (kernel_id, position)
) WITHOUT ROWID"""


def store_regions(corpus: Corpus, kernel_id: int, regions: Sequence[Region]) -> None:
    corpus.execute(_TABLE)
    corpus.execute("DELETE FROM regions WHERE kernel_id = ?", (kernel_id,))
    for position, each in enumerate(regions):
        lines = sorted([file, line, round(share, 4)] for (file, line), share in each.places.items() if line)
        row = (kernel_id, position, each.depth, each.share, each.turns, json.dumps(each.mix), json.dumps(lines))
        corpus.execute("INSERT INTO regions VALUES (?, ?, ?, ?, ?, ?, ?)", row)
