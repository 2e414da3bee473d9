"""The search page and its API, and results as pictures, charts and tables."""
