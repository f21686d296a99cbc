"""What every report shares: tables, formats and statistics."""
