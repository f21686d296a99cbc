"""What is recorded in ~/.tokenmax, and how earlier formats are read."""
