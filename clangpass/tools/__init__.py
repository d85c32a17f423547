"""What the commands do, apart from building."""
