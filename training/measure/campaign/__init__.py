"""Times the corpus's kernels and their twins on a GPU. docs/training/campaign.md describes it."""
