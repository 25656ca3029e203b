"""The hash by which a rule file recognises the table that it was fitted on."""

from __future__ import annotations

import numpy as np
import xxhash

from rulebook.tables.table import Table
from rulebook.threads import in_parallel, thread_count

_HASH_ROWS = 1 << 13  # so that the columns of a row-major array are gathered from the cache


def table_hash(table: Table) -> str:
    """A digest of the names, kinds and values, whatever the order of the columns."""
    columns = [table.columns[name] for name in sorted(table.columns)]
    starts = range(0, table.n_rows, _HASH_ROWS)
    threads = thread_count() if len(starts) > 8 else 1

    def block_digests(share: int) -> list[bytes]:
        mine = starts[len(starts) * share // threads : len(starts) * (share + 1) // threads]
        return [
            xxhash.xxh3_64_digest(
                np.ascontiguousarray(column.values[start : start + _HASH_ROWS]).data
            )
            for start in mine
            for column in columns
        ]

    declared = [(c.declared.name, str(c.declared.kind), c.declared.labels) for c in columns]
    digest = xxhash.xxh3_64(ascii(declared).encode())
    for digests in in_parallel(block_digests, range(threads), threads):
        digest.update(b"".join(digests))
    return digest.hexdigest()
