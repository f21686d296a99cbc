"""What there is to warn of, and what has drifted."""
