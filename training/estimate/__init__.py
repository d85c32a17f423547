"""The cost model, the labels that it gives, and its test against published times."""
