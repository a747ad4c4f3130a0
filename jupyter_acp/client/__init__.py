"""Handles on what the host holds. Dropping one only detaches."""
