"""What an agent would take from a project folder, and whether the user has said yes to it."""
