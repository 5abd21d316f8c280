"""Reproductions of the two papers that the compiler builds on."""
