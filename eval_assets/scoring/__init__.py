"""What several stages share: the one definition each of a score, of a design, and of the items behind an interval."""
