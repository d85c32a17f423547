"""Networks, and their fitting, evaluation and export."""
