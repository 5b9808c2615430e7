"""What PostgreSQL is given, so that it enforces each person's role."""
