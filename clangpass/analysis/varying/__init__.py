"""What differs between threads, in the source. Every other analysis asks here.

`index_reads` finds where the indices enter, and `sources` what they may reach. `threads` follows the statements in
order, to tell in which group of threads a value is the same. `copies` applies that question to one twin's copies.
"""
