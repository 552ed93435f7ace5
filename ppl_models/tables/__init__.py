"""Files and DataFrames in, arrays out."""
