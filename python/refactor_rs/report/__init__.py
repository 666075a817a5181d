"""The whole analysis of one table, and its forms of output."""
