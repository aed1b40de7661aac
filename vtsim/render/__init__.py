"""The Taichi rasteriser that serves both the gel and the scene camera."""
