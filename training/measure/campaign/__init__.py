"""Times the corpus's kernels and their twins on a GPU. docs/campaign.md describes it."""
