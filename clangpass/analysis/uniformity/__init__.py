"""What is the same in all threads of a block, of a warp, or in all copies of a thread.

`values` is the common domain. `source` applies it to the tree and `ptx` to compiled code; `copies` is for one variant.
"""
