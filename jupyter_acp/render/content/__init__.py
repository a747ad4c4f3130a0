"""Untrusted text, code, Markdown, terminal output and diffs as safe HTML fragments."""
