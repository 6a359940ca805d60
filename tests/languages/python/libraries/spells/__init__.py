"""A package that only functions import."""

BASE = 6
