"""Readers of the tables, lists and folders that users keep their training data in."""
