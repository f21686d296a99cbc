"""The providers' wire formats, as far as the agents use them. Each module is a `model.Api`."""
