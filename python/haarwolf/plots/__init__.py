"""Figures. They need matplotlib, which the ``plot`` extra installs."""
