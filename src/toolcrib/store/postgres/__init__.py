"""State in PostgreSQL, which any number of replicas may share."""
