"""Turns plans into text, and decides nothing."""
