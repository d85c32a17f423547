"""Comments that a twin leaves in its PTX, for the rules to find."""

TAG = "clangpass"
"""The comment on the twin's own reads of its physical indices."""
PARAMETER_MARK = "clangpass: non-trivial parameter"
CLOSURE_MARK = "clangpass: closure"
CLASS_MARK = "clangpass: not for class types"
BARRIER_MARK = "clangpass: barrier"
"""Stands before each barrier that the rewriter placed."""
