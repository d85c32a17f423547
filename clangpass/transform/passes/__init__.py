"""Each pass takes steps and gives steps. `planning.py` calls them in order."""
