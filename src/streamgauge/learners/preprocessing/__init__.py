"""Online scaling, imputation and one-hot encoding in front of a rule."""
