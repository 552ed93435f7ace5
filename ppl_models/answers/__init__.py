"""What users ask of a posterior: predictions, scores, explanations and decisions."""
