"""The peers as contestants. Each imports its library late, so a missing one stops no race."""
