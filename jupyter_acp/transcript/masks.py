"""What stands in for a secret."""

#: In a view.
MASK = "••••••"
#: In true text, where a stored mask could not be turned back into its value.
LOST = f"{MASK}⟨masked⟩"
