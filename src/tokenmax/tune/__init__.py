"""`tune`: which levers a run asks for, and how it shows them. The engine plans and writes."""
