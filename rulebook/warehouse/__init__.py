"""Jobs on a table that stays where it is: in a database, in Spark, or in large files."""
