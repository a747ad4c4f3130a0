"""What agents ask of the user, and the rules that answer for them."""
