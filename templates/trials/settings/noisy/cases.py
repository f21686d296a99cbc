CASES = [(f"{minutes}m", minutes * 60) for minutes in range(1, 3000)]
CASES.insert(1500, ("1h30m", 5400))
