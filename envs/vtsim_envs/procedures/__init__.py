"""Scripted procedures, written against the device protocols."""
