"""The network of users, items and relationships, and what is derived from it."""
