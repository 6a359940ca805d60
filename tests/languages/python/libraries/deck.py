"""Draws a random number as it is imported."""

import random

TOP = random.random()
