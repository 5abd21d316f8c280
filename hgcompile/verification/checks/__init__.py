"""The checks. Each compares what users get with what a judge finds."""
