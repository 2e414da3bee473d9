"""From examples to hits: filters, candidates, ranking and explanations."""
