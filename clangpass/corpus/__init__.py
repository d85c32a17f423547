"""What the report reads from a corpus. `training.database` writes one."""
