"""A grammar: its model, its rule graph, and what is sampled, printed or made from it."""
