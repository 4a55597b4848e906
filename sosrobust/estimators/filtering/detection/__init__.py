"""The tests. Each looks for scores on which the rows do not behave as inliers would."""
