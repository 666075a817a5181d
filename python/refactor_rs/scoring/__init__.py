"""Scores for respondents, and what each item adds to them."""
