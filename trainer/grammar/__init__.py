"""Clause classes, corruptions, constructions and artificial languages."""
