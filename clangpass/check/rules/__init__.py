"""Rules that a twin's PTX must meet before it is run at all."""
