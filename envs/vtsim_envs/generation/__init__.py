"""Dataset generation."""
