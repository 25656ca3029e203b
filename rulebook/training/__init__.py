"""What every learner starts from and ends in: the data set, the task, folds and printed numbers."""
