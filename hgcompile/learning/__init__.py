"""Learning the constraints' strengths from acceptability ratings."""
