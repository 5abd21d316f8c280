"""What the checks compare with: NLTK, and plain versions of the compiler's own work."""
