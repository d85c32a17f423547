"""Makes a bundle from a corpus, with no GPU."""
