"""The public faces: fit, its result, estimators, comparison and loading."""
