"""Running work: workers, progress and safe file writes."""
