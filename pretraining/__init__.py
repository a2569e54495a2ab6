"""Builds the model that every dense training starts from. ``make start`` runs it."""
