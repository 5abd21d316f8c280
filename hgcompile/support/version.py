"""The package's metadata and every export take the release's number from here."""

__version__ = "0.3.0"
