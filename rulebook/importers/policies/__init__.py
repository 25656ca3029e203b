"""Policies that people wrote elsewhere: a CASE in SQL, or a decision table in a workbook."""
