"""Entries to HTML and to text. Live views and saved outputs are made of the same fragments."""
