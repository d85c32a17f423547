"""`clangpass tune`: times twins in the user's own program, and keeps the results in a profile."""
