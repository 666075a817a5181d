"""Responses: from files, frames and arrays."""
