"""Generates sentences: random (`sampling`), all (`language`), or ungrammatical (`neighbours`)."""
