"""Descriptors of images: local binary patterns and the IMED transform."""
