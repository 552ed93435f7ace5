"""What the checks find, as data, and the sentences that tell it."""
