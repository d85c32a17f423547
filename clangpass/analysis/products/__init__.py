"""What a twin's copies must not share, for the compiler to fuse the products that it fuses in the original.

What is missed here costs a twin and no more, since the check compares each rounding.
"""
