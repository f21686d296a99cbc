"""Treatment against passthrough in the turn logs of a caching proxy."""
