"""Harnesses: the launches, arguments and inputs with which a kernel can run by itself."""
