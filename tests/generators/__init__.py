"""Seeded random programs, and files of the kinds that other tools write."""
