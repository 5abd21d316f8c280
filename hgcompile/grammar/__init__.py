"""The user's grammar: readers, analysis, normal forms, sampling and trees."""
