"""What a fitted estimator offers, whichever learner made it: predictions, rules and text."""
