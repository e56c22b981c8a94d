"""A user's function as an expression. It runs once for each of its branches, on stand-ins for its arguments."""
