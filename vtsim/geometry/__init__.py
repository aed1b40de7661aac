"""Poses, meshes and their files, shapes and convex pieces."""
