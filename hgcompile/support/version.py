"""The release, which the package's metadata and every export take from here."""

__version__ = "0.3.0"
