"""Times that others measured on GPUs, and the cost model's fit to them and test against them."""
