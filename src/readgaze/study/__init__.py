"""The study, its schemas and their checks."""
