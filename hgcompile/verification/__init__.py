"""Checking an artifact's stored weights against NLTK."""
