"""`clangpass-train traffic`: the classifier of traffic patterns after Li et al., and surveys of programs with it."""
