"""From bytes to cells, and back."""
