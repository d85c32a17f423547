"""What the report reads from a corpus. `training.store` writes one."""
