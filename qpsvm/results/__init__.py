"""What a solve returns, and prediction with it."""
