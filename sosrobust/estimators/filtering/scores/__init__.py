"""What is done with one score: cut a tail, scale a histogram down to a law, or trim."""
