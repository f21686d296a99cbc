"""The machine: its folders, files, environment and processes."""
