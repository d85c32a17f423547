"""What tells a corpus from other SQLite files."""

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"CPdb")
