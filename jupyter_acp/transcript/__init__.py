"""What was said and done in a session, folded from records. Nothing here does I/O."""
