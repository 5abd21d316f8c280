"""Hale-Smolensky constraints, the structures that they score, and their energy."""
