"""A session's record. What is in memory is true; secrets are masked on the disk and in views."""
