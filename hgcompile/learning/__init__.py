"""What is learned from data: strengths from acceptability ratings."""
