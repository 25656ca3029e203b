"""Many trees at once: bagging, forests, AdaBoost and gradient boosting."""
