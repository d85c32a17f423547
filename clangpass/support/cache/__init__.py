"""What one compile keeps for the next."""
