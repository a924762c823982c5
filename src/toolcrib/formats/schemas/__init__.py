"""Request schemas in the subsets of JSON Schema that providers take, and the way back."""
